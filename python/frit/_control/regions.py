"""Runs the body of a traced branch or loop, which must leave Python's objects as they are."""

import sys
from collections.abc import Callable
from types import BuiltinFunctionType, CodeType, FrameType
from typing import Any

from frit._control import host_arrays, leaves
from frit._control.attempts import Unrecordable, current
from frit._control.raises import AlwaysRaises, is_programs_own
from frit._control.variables import Variables
from frit._core import _regions
from frit._core._guards import Author
from frit._outside import Watch

_REMEDY = "Keep that in a local variable or in an array, or change it outside"


class _Watch(Watch):
    """Where unrolling is the alternative, it stops the body before anything that it cannot undo."""

    def __init__(self, function: Any, others: tuple[Any, ...], is_wary: bool) -> None:
        super().__init__(function, (), others, is_kept=False)
        self._is_wary = is_wary
        # Their variables may have changed by the time that they run.
        for each in function, *others:
            self.enter(each.__code__, each.__globals__)

    def enter(
        self, code: CodeType, namespace: dict[str, Any], is_from_library: bool = False
    ) -> tuple[Author, bool]:
        author, is_memoised = super().enter(code, namespace, is_from_library)
        if self._is_wary and author is Author.USER and (name := self.beyond_undoing()):
            raise Unrecordable(f"it uses `{name}`, which it might change")
        package = str(namespace.get("__name__")).partition(".")[0]
        is_known = package == "numpy" or package in sys.stdlib_module_names
        if self._is_wary and author is Author.LIBRARY and not is_known:
            raise Unrecordable(f"it calls {package}, which might have effects")
        return author, is_memoised

    def call_impure(self, frame: FrameType, function: BuiltinFunctionType) -> None:
        current().unroll_if_short(f"it calls {function.__name__}")
        super().call_impure(frame, function)
        if (found := self.impurity()) is not None and self._calls:
            raise Unrecordable(f"it {found.action}", found.remedy)


class Run:
    """One run of a region's body. Afterwards the variables are as they were before it."""

    def __init__(self, variables: Variables, names: list[str], functions: tuple[Any, ...]) -> None:
        """`functions` are the user's code that it may call, and `names` the variables to keep."""
        self._variables, self._names, self._functions = variables, names, functions
        self._watch: _Watch | None = None
        self.result: Any = None
        self.values: dict[str, Any] = {}
        # The exception that the program raises on this path.
        self.error: BaseException | None = None

    def __call__(self, body: Callable[[], Any], can_unroll: bool = False) -> None:
        attempt, variables = current(), self._variables
        saved = variables.save()

        def run() -> None:
            try:
                self.result = body()
            except (Exception, AlwaysRaises) as error:
                if not isinstance(error, AlwaysRaises) and not is_programs_own(error):
                    raise
                self.error = error
            self.values = {name: variables[name] for name in self._names}

        if self._functions:
            self._watch = _Watch(self._functions[0], self._functions[1:], can_unroll)
        watch = self._watch
        attempt.regions += 1
        try:
            run() if watch is None else _regions.watched(watch, run)
        except BaseException:
            variables.restore(saved)
            if watch is not None and watch.finish():
                watch.undo()
            raise
        finally:
            attempt.regions -= 1
        variables.restore(saved)
        if watch is not None:
            watch.finish()
            self._refuse_effects(watch)
        changed = [value for name, value in self.values.items() if value is not saved.get(name)]
        leaves.require_one_name([self.result, *changed], self.is_from_outside)

    def is_from_outside(self, value: object) -> bool:
        return self._watch is not None and self._watch.holds(value)

    @staticmethod
    def _refuse_effects(watch: _Watch) -> None:
        effect = watch.effect()
        if effect is None:
            return
        changed = watch.changed_objects()
        watch.undo()
        for each in changed:
            host_arrays.promote(each)
        raise Unrecordable(
            f"it {effect.action}", effect.remedy if "draws" in effect.action else _REMEDY
        )
