"""The names that rewritten code uses."""

from builtins import AssertionError as AssertionError
from typing import TypeVar

from frit._control.branches import (
    both as both,
    branch as branch,
    contains as contains,
    either as either,
    pick as pick,
)
from frit._control.calls import callee as callee, counting as counting
from frit._control.host_arrays import indexed as indexed, made as made
from frit._control.loops import loop as loop, repeat as repeat
from frit._control.numbers import none_of as none_of, truth as truth
from frit._control.queries import (
    identical as identical,
    invert as invert,
    subject as subject,
    type_of as type_of,
)
from frit._control.raises import Trying as Trying, exception as exception
from frit._control.reductions import reduce as reduce
from frit._control.variables import NOTHING as NOTHING, UNBOUND as UNBOUND, bound as bound

Value = TypeVar("Value")


def same(value: Value) -> Value:
    return value
