"""`for` and `while`: whether each is recorded once or unrolled, and the steps that are peeled."""

import dataclasses
from collections.abc import Callable, Iterable
from typing import Any

from frit import _core
from frit._control import numbers
from frit._control.attempts import (
    FEW_STEPS,
    Unrecordable,
    current,
    is_argument,
    is_traced,
    make_static,
)
from frit._control.branches import choose
from frit._control.carried_arrays import Peel
from frit._control.carries import Recorder
from frit._control.rewriting import Site
from frit._control.steps import ENDLESS, Steps, is_finite, steps_of
from frit._control.variables import Variables
from frit._core import _regions

# A loop this short is unrolled unseen, unless the loops around it make too many copies of it.
_SHORT, _MOST_COPIES = 4, 32
# Operations in all the steps, up to which a loop is unrolled. Work on large arrays then fuses.
_SCALAR_BUDGET, _ARRAY_BUDGET = 160, 2000
# Up to this many, Python takes the steps where it has a reason to.
_MOST_PYTHON_STEPS = 10_000
_MOST_COPIES_OF_LOOPS = 100
_MOST_PEELED = 3


class _Loop:
    def __init__(self, site: Site, *code: Any) -> None:
        self.site, self.code, self.attempt = site, code, current()
        self.variables = Variables(site, *code)
        self.originals: list[Any] = []
        self.peeled = 0

    def goes_on(self) -> Any:
        return numbers.none_of(*(self.variables[flag] for flag in self.site.stops))

    def only_if(self, flag: Any, body: Callable[[], Any], otherwise: Any = None) -> Any:
        if not is_traced(flag):
            return body() if flag else otherwise
        site = dataclasses.replace(self.site, live=self.site.live | frozenset(self.site.stops))
        return choose(Variables(site, *self.code), flag, body, lambda: otherwise, self.code)

    def note(self, outcome: str) -> None:
        self.attempt.outcomes[self.site] = outcome

    def obstacle(self) -> str | None:
        if self.attempt.open_tries:
            return "it is inside a `try`"
        return "Python needs its result" if self.site in self.attempt.lessons.unrolled else None

    def peel(self, peel: Peel) -> None:
        self.peeled += 1
        if self.peeled > _MOST_PEELED:
            raise Unrecordable(str(peel), "Give it one type and shape before the loop")

    def finish(self, recorder: Recorder) -> None:
        recorder.hand_on()
        is_open = self.site.kind == "while" or self.site.stops
        reason = "a condition ends it" if is_open else _core._regions.last_obstacle()
        self.note(
            f"recorded once, and its steps run in order, since {reason}"
            if recorder.is_in_order
            else "recorded once, and its independent steps are vectorised and threaded"
        )

    def unless_raised(self, flag: Any) -> Any:
        """After a `raise`, the values are those that it was to keep from the loop."""
        alive = self.attempt.alive
        return numbers.truth(_core.logical_and(flag, alive)) if is_traced(alive) else flag


def _require_small_ints(number_checks: int, carries: list[Any]) -> None:
    """Factorials, powers and hashes outgrow a word, which Python's own ints survive."""
    if number_checks or any(map(_regions.multiplies_beyond_words, filter(is_traced, carries))):
        raise Unrecordable("its Python ints might outgrow 64 bits")


def _reason(error: BaseException) -> str:
    if isinstance(error, Unrecordable):
        return error.reason
    return f"a step needs a value that would be traced ({type(error).__name__})"


class For(_Loop):
    def run(self, steps: Steps) -> None:
        is_known = not is_traced(steps.lower) and not is_traced(steps.upper)
        count = max(steps.upper - steps.lower, 0) if is_known else None
        if count is not None and self._is_unrolled(count):
            self.unroll(steps, count or 1)
            return
        try:
            recorder = self._record(steps, count)
        except (Unrecordable, Exception) as error:
            if count is None:
                self._refuse(steps, error)
                raise
            self.attempt.declined.add((self.site, count))
            self.note(f"unrolled, because {_reason(error)}")
        else:
            # From here on the loop's writes count, so it must not be unrolled after all.
            self._peel_first(steps, count) if recorder is None else self.finish(recorder)
            return
        self.unroll(steps, count)

    def _is_unrolled(self, count: int) -> bool:
        attempt = self.attempt
        if (self.site, count) in attempt.declined:
            return True
        is_short = count <= 1 or (count <= _SHORT and count * attempt.copies <= _MOST_COPIES)
        reason = "it is short" if is_short else self.obstacle()
        if reason is not None and not self.peeled:
            self.note(f"unrolled, because {reason}")
        return reason is not None

    def _record(self, steps: Steps, count: int | None) -> Recorder | None:
        """None if the first step has to be peeled."""
        body, attempt = self.code[0], self.attempt
        is_endless = count is not None and steps.upper == ENDLESS
        loops_before = attempt.recorded_loops

        def step(counter: Any) -> Any:
            body(steps.item(counter))
            return self.goes_on()

        def judge(tally: list[int], carries: list[Any]) -> None:
            operations, large, _, number_checks = tally
            if count is None:
                return
            is_innermost = attempt.recorded_loops == loops_before
            if is_innermost and count * operations * copies <= (
                _ARRAY_BUDGET if large else _SCALAR_BUDGET
            ):
                raise Unrecordable("it is short")
            if count <= (_MOST_PYTHON_STEPS if is_innermost else _MOST_COPIES_OF_LOOPS):
                _require_small_ints(number_checks, carries)

        copies, upper = attempt.copies, steps.upper
        if is_traced(upper) and is_traced(attempt.alive):
            upper = numbers.select(attempt.alive, upper, steps.lower)
        recorder = Recorder(
            self.variables, self.code, step, None if is_endless else count, self.originals
        )
        try:
            recorder.record(
                steps.lower, upper, True if self.site.stops else None, count is not None, judge
            )
        except Peel as peel:
            self.peel(peel)
            return None
        is_traced_work = any(x.ndim or _regions.depends_on_trace(x) for x in recorder.results)
        is_innermost = attempt.recorded_loops == loops_before + 1
        if count is not None and count <= FEW_STEPS and is_innermost and not is_traced_work:
            raise Unrecordable("it has no traced value")
        return recorder

    def _refuse(self, steps: Steps, error: BaseException) -> None:
        bounds = [each for each in (steps.lower, steps.upper) if is_traced(each)]
        if bounds and all(map(is_argument, bounds)):
            make_static(sum(bounds))
        if isinstance(error, Unrecordable):
            error.site = error.site or self.site

    def _peel_first(self, steps: Steps, count: int | None) -> None:
        def first_and_rest() -> None:
            self.code[0](steps.item(steps.lower))
            rest = Steps(steps.lower + 1, steps.upper, steps.item)
            self.only_if(self.goes_on(), lambda: self.run(rest))

        self.only_if(count or numbers.truth(steps.lower < steps.upper), first_and_rest)

    def unroll(self, items: Iterable[Any], count: int = 1) -> None:
        body, attempt = self.code[0], self.attempt
        copies, attempt.copies = attempt.copies, attempt.copies * count
        flag = True
        try:
            for item in items:
                if flag is True:
                    body(item)
                else:
                    self.only_if(flag, lambda: body(item))  # noqa: B023
                flag = self.goes_on() if self.site.stops else True
                if flag is False:
                    return
                if flag is not True and not is_finite(items):
                    refusal = Unrecordable(
                        "it cannot tell how many items to take from an iterator",
                        "Loop over a range, an array or a list",
                    )
                    refusal.site = self.site
                    raise refusal
        finally:
            attempt.copies = copies


def loop(site: Site, iterable: Any, body: Callable[[Any], None]) -> None:
    statement, steps = For(site, body), steps_of(iterable)
    if steps is not None:
        statement.run(steps)
        return
    statement.note(f"unrolled, because it goes over a {type(iterable).__name__}")
    statement.unroll(iterable)


class _While(_Loop):
    def next_flag(self) -> Any:
        return self.only_if(self.goes_on(), self.code[0], False)

    def run(self, flag: Any) -> None:
        """Python takes the steps while it knows the condition, until they have become many."""
        start, taken, patience = _regions.tally(), 0, 0
        while flag is not False:
            operations, large, *_ = (
                now - then for now, then in zip(_regions.tally(), start, strict=True)
            )
            is_long = (
                operations > (_ARRAY_BUDGET if large else _SCALAR_BUDGET)
                or taken >= _MOST_PYTHON_STEPS
            )
            if flag is not True or (is_long and taken >= patience and self.obstacle() is None):
                try:
                    recorder = self._record(flag, taken)
                except Peel as peel:
                    if flag is not True:
                        self._peel_first(flag, peel)
                        return
                    self.peeled += 1
                    patience = ENDLESS if self.peeled > _MOST_PEELED else 0
                except (Unrecordable, Exception) as error:
                    if flag is not True:
                        self._refuse(flag, error)
                        raise
                    self.note(f"unrolled, because {_reason(error)}")
                    patience = _MOST_PYTHON_STEPS if taken < _MOST_PYTHON_STEPS else ENDLESS
                else:
                    self.finish(recorder)
                    return
            self.attempt.outcomes.setdefault(
                self.site, "unrolled, because Python knows when it ends"
            )
            self.code[1]()
            flag, taken = self.next_flag(), taken + 1

    def _record(self, flag: Any, taken: int) -> Recorder:
        def step(_: Any) -> Any:
            self.code[1]()
            return self.next_flag()

        def judge(tally: list[int], carries: list[Any]) -> None:
            if flag is True and taken < _MOST_PYTHON_STEPS:
                _require_small_ints(tally[3], carries)

        recorder = Recorder(self.variables, self.code, step, None, self.originals)
        recorder.record(0, ENDLESS, self.unless_raised(flag), flag is True, judge)
        return recorder

    def _refuse(self, flag: Any, error: BaseException) -> None:
        if is_argument(flag):
            make_static(flag)
        if isinstance(error, Unrecordable):
            error.site = error.site or self.site

    def _peel_first(self, flag: Any, peel: Peel) -> None:
        def first_and_rest() -> None:
            self.peel(peel)
            self.code[1]()
            self.run(self.next_flag())

        self.only_if(flag, first_and_rest)


def repeat(site: Site, test: Callable[[], Any], body: Callable[[], None]) -> None:
    _While(site, test, body).run(test())
