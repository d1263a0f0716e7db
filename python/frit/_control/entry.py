"""Where a transformation calls the user's function."""

from collections.abc import Callable
from typing import Any

from frit._callers import read_numbers_asked_for_type
from frit._control.attempts import (
    Attempt,
    Lessons,
    Retrace,
    Unrecordable,
    is_traced,
    local as local,
)
from frit._control.calls import rewritten_function
from frit._control.raises import AlwaysRaises, drop_holes, raise_if
from frit._core import TracerError, _regions
from frit._lengths.results import untrimmed, with_fixed_shapes


def _is_about_a_traced_value(error: BaseException) -> bool:
    """Compiled code that wants an int drops the error of `__index__`, and names the type."""
    return isinstance(error, TracerError) or (type(error) is TypeError and "_Scalar" in str(error))


class Entry:
    """Calls the rewritten function. The outermost one, and each of `jit`, decides on retracing."""

    def __init__(
        self, function: Callable[..., Any], is_jit: bool = False, wants_exact_bounds: bool = False
    ) -> None:
        self._function, self._is_jit = function, is_jit
        is_outermost = is_jit or local.attempt is None
        self._lessons = Lessons(wants_exact_bounds=wants_exact_bounds) if is_outermost else None
        self._attempt: Attempt | None = None
        self._learned = 0
        self.needs_trimming = False

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        self.needs_trimming = False
        alive, outer = _regions.mutable(True), local.attempt
        if self._lessons is None:
            assert outer is not None
            before = outer.alive, outer.is_in_python_loop
            outer.alive, outer.is_in_python_loop = alive, False
            try:
                return with_fixed_shapes(rewritten_function(self._function)(*args, **kwargs))
            finally:
                outer.alive, outer.is_in_python_loop = before
        function = rewritten_function(self._function) if self._lessons.rewrites else self._function
        local.attempt = self._attempt = Attempt(self._lessons, alive)
        try:
            if self._is_jit:
                read_numbers_asked_for_type(self._function, args, kwargs)
            result = with_fixed_shapes(function(*args, **kwargs), only_windows=self._is_jit)
            whole = untrimmed(result) if self._is_jit else None
            self.needs_trimming = bool(whole and whole.arrays)
            return whole if self.needs_trimming else result
        except AlwaysRaises:
            return None
        except Unrecordable as refusal:
            raise TracerError(str(refusal)).with_traceback(refusal.__traceback__) from None
        except Exception as error:
            # The values in its message, or an earlier `raise`, are for the run to find.
            is_undecided = self._attempt.holes or is_traced(alive)
            if not (self._is_jit and error is self._attempt.raised and is_undecided):
                drop_holes(error)
                raise
            raise_if(True, error)
            return None
        finally:
            local.attempt = outer

    def learns_from(self, error: BaseException, needs_numbers: bool = False) -> bool:
        """Whether to trace the function again."""
        if self._lessons is None or self._attempt is None:
            return False
        lessons, attempt = self._lessons, self._attempt
        if needs_numbers:
            return isinstance(error, Exception | Retrace)
        if isinstance(error, RecursionError):
            lessons.rewrites = False
        elif isinstance(error, NameError) and attempt.has_dropped_shared:
            lessons.keeps_shared = True
        elif _is_about_a_traced_value(error):
            lessons.unrolled.update(attempt.suspects[-1:])
        elif not isinstance(error, Retrace):
            return False
        before = self._learned
        self._learned = (
            len(lessons.promoted | lessons.unrolled) + lessons.keeps_shared + (not lessons.rewrites)
        )
        return self._learned > before

    @property
    def has_exact_bounds(self) -> bool:
        return self._lessons is not None and self._lessons.has_exact_bounds

    def loops(self) -> list[str]:
        outcomes = self._attempt.outcomes if self._attempt else {}
        sites = sorted(outcomes, key=lambda site: (site.file, site.line))
        return [f"{each.file}:{each.line}: `{each.kind}` is {outcomes[each]}" for each in sites]
