"""The outside names that a code object mentions. This needs no source."""

import builtins
import dis
import functools
import inspect
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from types import CodeType, FrameType
from typing import Any, NamedTuple

_FILLERS = {"EXTENDED_ARG", "NOP", "NOT_TAKEN"}
_CONSTANTS = {"LOAD_CONST", "LOAD_SMALL_INT"}
_ATTRIBUTE_LOADS = {"LOAD_ATTR", "LOAD_METHOD"}
_NAME_LOADS = {"LOAD_FAST", "LOAD_FAST_BORROW", "LOAD_FAST_CHECK", "LOAD_GLOBAL", "LOAD_DEREF"}
_CALLS = {"PRECALL", "CALL"}
_PUSHES = ("LOAD_FAST", "LOAD_GLOBAL", "LOAD_DEREF", "PUSH_NULL", *_CONSTANTS)
_JUMPS = {*dis.hasjrel, *dis.hasjabs}
# With these, code reaches attributes that it does not name.
_BY_NAME = {"getattr", "hasattr", "setattr", "delattr"}
_REFLECTIONS = {"vars", "dir", "__dict__", "attrgetter", "methodcaller", "dumps", "AttributeError"}
_WRITERS = {"at", "copyto", "fill", "fill_diagonal", "partition", "place", "put", "putmask", "sort"}
_WRITERS |= {"put_along_axis", "resize", "shuffle", "__setitem__"}
_DATES = {"Timestamp", "datetime64", "to_datetime"}
_LOOK_UPS = {"get", "setdefault", "KeyError", "AttributeError", "getattr", "hasattr"}


class Link(NamedTuple):
    """`.key` or `[key]`."""

    is_attribute: bool
    key: Any


# The link that `len(x)` takes.
LENGTH = Link(True, "__len__")


class Mention(NamedTuple):
    """One use of a name, with the attributes and constant subscripts that follow it."""

    name: str
    path: tuple[Link, ...]
    code: CodeType
    line: int
    # Whether the end of the path is assigned to or deleted, rather than read.
    is_store: bool = False
    # The offsets of the one instruction that takes the value, if it runs once in each call.
    consumer: range | None = None
    # Whether the value, or an element of it, goes straight into arithmetic or a comparison.
    is_operand: bool = False


@dataclass
class Mentions:
    globals: list[Mention] = field(default_factory=list)
    cells: list[Mention] = field(default_factory=list)
    attributes: list[Mention] = field(default_factory=list)
    # Modules that it imports. The name of a relative one starts with its dots.
    imports: list[Mention] = field(default_factory=list)
    reflects: bool = False
    compares_identities: bool = False
    # Whether it asks if a key or an attribute is there, as a cache does.
    looks_up: bool = False
    # Whether it has any way of its own to write to an array.
    may_write: bool = False
    # Whether it asks for the date "now", of which no event tells.
    reads_clock: bool = False


@functools.lru_cache(maxsize=4096)
def mentions_of(code: CodeType) -> Mentions:
    return _Reader(code).read()


def last_argument(frame: FrameType) -> object:
    """That of the call which a frame is making. None if there is none, or if it cannot be told."""
    skipped = {*_FILLERS, "PRECALL", "KW_NAMES"}
    listing = (each for each in dis.get_instructions(frame.f_code) if each.opname not in skipped)
    *before, call = (each for each in listing if each.offset <= frame.f_lasti)
    if call.opname not in ("CALL", "CALL_KW") or not call.arg:
        return None
    if call.opname == "CALL_KW":
        before.pop()
    names = []
    while before[-1].opname == "LOAD_ATTR":
        names.append(before.pop().argval)
    load = before[-1]
    if load.opname not in _NAME_LOADS:
        is_sum = load.opname == "BINARY_OP" and not _is_subscript(load)
        return load.argval if is_sum or load.opname in _CONSTANTS else None
    value = (frame.f_globals | dict(frame.f_locals)).get(load.argval)
    for name in reversed(names):
        value = inspect.getattr_static(value, name, None)
    return None if hasattr(value, "__get__") else value


def nested_in(code: CodeType) -> list[CodeType]:
    return [each for each in code.co_consts if type(each) is CodeType]


class _Reader:
    def __init__(self, code: CodeType) -> None:
        self.code = code
        self.listing = [each for each in dis.get_instructions(code) if each.opname not in _FILLERS]
        jumps = (each for each in self.listing if each.opcode in _JUMPS)
        self.loops = [
            range(each.argval, each.offset) for each in jumps if each.argval < each.offset
        ]
        self.found = Mentions()

    def read(self) -> Mentions:
        found, names = self.found, set(self.code.co_names)
        for position, instruction in enumerate(self.listing):
            self.read_instruction(position, instruction)
        found.reflects |= not names.isdisjoint(_REFLECTIONS)
        found.may_write |= not names.isdisjoint(_WRITERS) or any(
            type(each) is tuple and "out" in each for each in self.code.co_consts
        )
        found.looks_up |= not names.isdisjoint(_LOOK_UPS)
        self.read_strings(names)
        found.compares_identities |= any(each.name == "id" for each in found.globals)
        # A function that is made inside this one shares its cells.
        for inner in nested_in(self.code):
            shared = mentions_of(inner).cells
            found.cells += [each for each in shared if each.name in self.code.co_freevars]
        # Special methods and properties run without being named.
        found.attributes.append(Mention(self.code.co_name, (), self.code, self.code.co_firstlineno))
        return found

    def read_strings(self, names: set[str]) -> None:
        """Some functions take names in strings: `"{0.dt}".format(c)`, `table.query("x < @top")`."""
        found, code = self.found, self.code
        strings = [each for each in code.co_consts if type(each) is str]
        text = "\n".join(strings)
        if not names.isdisjoint(("format", "format_map")):
            found.reflects |= re.search(r"{[^{}:]*\.", text) is not None
        if not names.isdisjoint(("query", "eval")):
            named = re.findall(r"@(\w+)", text)
            found.globals += [Mention(name, (), code, code.co_firstlineno) for name in named]
        found.reads_clock = not (names.isdisjoint(_DATES) or {"now", "today"}.isdisjoint(strings))

    def read_instruction(self, position: int, instruction: dis.Instruction) -> None:
        found, operation, name = self.found, instruction.opname, instruction.argval
        if operation == "IMPORT_NAME":
            dots = "." * self.listing[position - 2].argval
            found.imports.append(Mention(dots + name, (), self.code, self.line(instruction)))
        elif "DEREF" in operation:
            if name in self.code.co_freevars:
                found.cells.append(self.mention(position))
        elif "GLOBAL" in operation or operation.endswith("_NAME"):
            found.globals.append(self.mention(position))
            if name in _BY_NAME:
                self.read_attribute_by_name(position)
        elif instruction.opcode in dis.hasname:
            found.attributes.append(self.mention(position))
        elif operation == "IS_OP":
            found.compares_identities |= not self.is_singleton(self.listing[position - 1])
        found.reflects |= operation == "MATCH_CLASS"
        found.looks_up |= operation == "CONTAINS_OP" or operation.endswith("_NONE")
        found.may_write |= operation in ("STORE_SUBSCR", "STORE_SLICE") or _is_in_place(instruction)

    @staticmethod
    def is_singleton(load: dis.Instruction) -> bool:
        is_builtin = load.opname == "LOAD_GLOBAL" and hasattr(builtins, load.argval)
        return is_builtin or load.opname in _CONSTANTS

    def read_attribute_by_name(self, position: int) -> None:
        """`getattr(config, "dt", 1)` names its attribute. Any other name may be that of all."""
        holder, name, after = [*self.listing[position + 1 : position + 4], *self.listing[-1:] * 3][
            :3
        ]
        is_simple = holder.opname in _NAME_LOADS
        is_whole = after.opname in _CALLS or (
            after.opname in _CONSTANTS and not isinstance(after.argval, str)
        )
        if is_simple and is_whole and name.opname == "LOAD_CONST" and isinstance(name.argval, str):
            read = Mention(name.argval, (), self.code, self.line(name))
            self.found.attributes += [read, read._replace(is_store=True)]
        else:
            self.found.reflects = True

    def line(self, instruction: dis.Instruction) -> int:
        return getattr(instruction.positions, "lineno", None) or self.code.co_firstlineno

    def mention(self, position: int) -> Mention:
        start, first = position, self.listing[position]
        path: list[Link] = []
        if not _is_store(first):
            for link, end in self.links(position):
                path.append(link)
                position = end
        is_store = _is_store(self.listing[position])
        mention = Mention(first.argval, tuple(path), self.code, self.line(first), is_store)
        # What `.get` leaves on the stack may be its default.
        is_plain = not is_store and self.listing[position].opname not in _CONSTANTS
        consumer = self.consumer(position) if is_plain else None
        if consumer is None:
            return mention
        if consumer == position + 1 and self.is_length(start, consumer):
            return mention._replace(path=(*path, LENGTH))
        # Python 3.11 makes one call of two instructions.
        end = consumer + (2 if self.listing[consumer].opname == "PRECALL" else 1)
        offsets = range(self.listing[consumer].offset, self.listing[end].offset)
        runs_once = not any(first.offset in loop for loop in self.loops)
        return mention._replace(
            consumer=offsets if runs_once else None, is_operand=self.is_operator(consumer)
        )

    def is_length(self, load: int, call: int) -> bool:
        """Whether the call is one of `len`, on a name and the attributes up to that of `load`."""
        while self.listing[load].opname in _ATTRIBUTE_LOADS:
            load -= 1
        if load == 0 or self.listing[load].opname not in _NAME_LOADS:
            return False
        function, last = self.listing[load - 1], self.listing[call]
        is_len = (function.opname, function.argval) == ("LOAD_GLOBAL", "len")
        return is_len and last.opname in _CALLS and last.arg == 1

    def is_operator(self, position: int | None) -> bool:
        while position is not None and _is_subscript(self.listing[position]):
            position = None if _is_store(self.listing[position]) else self.consumer(position)
        if position is None or _is_in_place(self.listing[position]):
            return False
        return self.listing[position].opname.startswith(("BINARY_OP", "COMPARE_OP", "UNARY_"))

    def links(self, position: int) -> Iterator[tuple[Link, int]]:
        """The links after the load at `position`, each with the position where it ends."""
        while position + 2 < len(self.listing) and not _is_store(self.listing[position]):
            first, second = self.listing[position + 1 : position + 3]
            if self.is_get(position + 1):
                yield Link(False, second.argval), position + 2
                return
            if first.opname in _ATTRIBUTE_LOADS or first.opname in ("STORE_ATTR", "DELETE_ATTR"):
                position += 1
            elif first.opname in _CONSTANTS and _is_subscript(second):
                position += 2
            else:
                return
            yield Link(first.opname not in _CONSTANTS, first.argval), position

    def is_get(self, position: int) -> bool:
        """Whether `.get("key")` or `.get("key", 1)` starts here, which reads a single item."""
        method, *rest = self.listing[position : position + 4]
        if method.opname not in _ATTRIBUTE_LOADS or method.argval != "get":
            return False
        count = next((i for i, each in enumerate(rest) if each.opname not in _CONSTANTS), 0)
        return count > 0 and rest[count].opname in _CALLS and rest[count].arg == count

    def consumer(self, position: int) -> int | None:
        """The instruction that takes the value which `position` leaves on the stack."""
        above = 0
        for at in range(position + 1, len(self.listing) - 1):
            each = self.listing[at]
            if each.opcode in _JUMPS or each.opname.startswith(("COPY", "SWAP", "STORE_FAST")):
                return None
            if each.opname == "KW_NAMES":
                continue
            is_touched = above == 0 and not each.opname.startswith(_PUSHES)
            above += dis.stack_effect(each.opcode, each.arg)
            if is_touched or above <= 0:
                return at
        return None


def _is_in_place(instruction: dis.Instruction) -> bool:
    return instruction.opname == "BINARY_OP" and instruction.argrepr.endswith("=")


def _is_store(instruction: dis.Instruction) -> bool:
    return instruction.opname.startswith(("STORE_", "DELETE_"))


def _is_subscript(instruction: dis.Instruction) -> bool:
    is_operator = instruction.opname == "BINARY_OP" and instruction.argrepr == "[]"
    return is_operator or instruction.opname.endswith("_SUBSCR")
