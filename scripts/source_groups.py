"""Joins C++ sources into larger translation units, for clang-tidy and the sanitizers' builds.

Most of the time for one source goes to its headers and the templates in them, which a group pays
for once. Sources are joined only if their names do not seem to clash. A group that fails is halved
and tried again, so only a source on its own can fail the run.
"""

import functools
import hashlib
import json
import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

# Larger groups save little more, and leave cores idle at the end.
GROUP_SIZE = 16

COMMENT_OR_STRING = re.compile(r'//.*|/\*(?s:.*?)\*/|R"(\w*)\((?s:.*?)\)\1"|"(?:\\.|[^"\\\n])*"')
LEADING_INCLUDES = re.compile(r"(?:#include .*\n|//.*\n|\n)*")
INCLUDE = re.compile(r'^#include ["<](.+)[">]', re.MULTILINE)
USING_DIRECTIVE = re.compile(r"^using namespace (.+);", re.MULTILINE)
PRIVATE_PART = re.compile(
    r"^namespace \{$(?s:.*?)^\}  // namespace$|^#define \w+|^using .*", re.MULTILINE
)
# clang-format starts a line with each declaration that is in a namespace, and indents the rest.
DECLARED = re.compile(
    r"^(?:#define|struct|class|enum class|enum|using|concept) (?:\w+::)*(\w+)"
    r"|^(?!template|namespace)[\w\[][^=;{\n]*?[ *&](\w+)(?:[({;\[]| =)",
    re.MULTILINE,
)
UNQUALIFIED = re.compile(r"(?<![.\w])(?<!->)(?<!::)[A-Za-z_]\w*")


@dataclass(frozen=True)
class Source:
    path: Path
    # The compiler and its options, without the files and the level of optimisation.
    command: tuple[str, ...]

    @functools.cached_property
    def headers(self) -> frozenset[Path]:
        """The project's headers that it includes, directly or not."""
        folders = [Path(word[2:]) for word in self.command if word.startswith("-I")]
        found: set[Path] = set()
        waiting = [self.path]
        while waiting:
            file = waiting.pop()
            for name in INCLUDE.findall(text_of(file)):
                places = (folder / name for folder in (file.parent, *folders))
                header = next((place.resolve() for place in places if place.is_file()), None)
                if header is not None and header not in found:
                    found.add(header)
                    waiting.append(header)
        return frozenset(found)


Group = Sequence[Source]
Command = Sequence[str | Path]


@functools.cache
def text_of(file: Path) -> str:
    return file.read_text()


def body_of(file: Path) -> str:
    return LEADING_INCLUDES.sub("", text_of(file), count=1)


@functools.cache
def code_of(file: Path) -> str:
    return COMMENT_OR_STRING.sub("", text_of(file))


def names_declared(code: str) -> frozenset[str]:
    return frozenset(by_keyword or by_type for by_keyword, by_type in DECLARED.findall(code))


@functools.cache
def public_names(header: Path) -> frozenset[str]:
    return names_declared(code_of(header))


@functools.cache
def private_names(file: Path) -> frozenset[str]:
    text = "\n".join(PRIVATE_PART.findall(text_of(file)))
    return names_declared(COMMENT_OR_STRING.sub("", text)) - {"namespace"}


@functools.cache
def used_names(file: Path) -> frozenset[str]:
    return frozenset(UNQUALIFIED.findall(code_of(file)))


def disturbs(one: Source, other: Source) -> bool:
    """Whether a name that `one` keeps to itself may mean something else to `other`."""
    private = private_names(one.path)
    return not private.isdisjoint(used_names(other.path)) or any(
        not private.isdisjoint(public_names(header)) for header in other.headers - one.headers
    )


def read_sources(build: Path) -> list[Source]:
    """The project's own, without those that the build generates or takes from a package."""
    sources = []
    for entry in json.loads((build / "compile_commands.json").read_text()):
        command = re.sub(r" -Winvalid-pch| -O\w| -(include|o|c) \S+", "", entry["command"])
        source = Source(Path(entry["file"]), tuple(shlex.split(command)))
        if build not in source.path.parents and "site-packages" not in source.path.parts:
            sources.append(source)
    return sorted(sources, key=lambda source: source.path)


def make_groups(sources: Iterable[Source], size: int = GROUP_SIZE) -> list[Group]:
    kinds: dict[object, list[list[Source]]] = {}
    for source in sources:
        directives = frozenset(USING_DIRECTIVE.findall(code_of(source.path)))
        # An include further down depends on the lines above it, so such a source stays alone.
        is_alone = INCLUDE.search(body_of(source.path))
        groups = kinds.setdefault(source if is_alone else (source.command, directives), [])
        for group in groups:
            clashes = (disturbs(source, other) or disturbs(other, source) for other in group)
            if len(group) < size and not any(clashes):
                group.append(source)
                break
        else:
            groups.append([source])
    return sorted((group for groups in kinds.values() for group in groups), key=len, reverse=True)


def joined_text(group: Group) -> str:
    """The text itself is joined, since several checks look only at the main file."""
    # By the header's name, since one source may put in quotes what another puts in brackets.
    includes: dict[str, str] = {}
    bodies = []
    for source in group:
        text = text_of(source.path)
        body = body_of(source.path)
        head = text.removesuffix(body)
        includes |= {found[1]: f"{found[0]}\n" for found in INCLUDE.finditer(head)}
        line = 1 + head.count("\n")
        bodies.append(f'#line {line} "{source.path}"\n{body}')
    return "".join([*includes.values(), *bodies])


def join(group: Group, folder: Path) -> Source:
    """Writes the group as one file in `folder`, unless it is one source."""
    if len(group) == 1:
        return group[0]
    paths = [source.path for source in group]
    file = folder / f"{digest(map(str, paths))}.cpp"
    file.write_text(joined_text(group))
    neighbours = sorted({f"-iquote{path.parent}" for path in paths})
    return Source(file, (*group[0].command, *neighbours))


def digest(parts: Iterable[str]) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:32]


def run_groups(
    groups: Iterable[Group], folder: Path, make_command: Callable[[Source, Group], Command]
) -> list[Group]:
    """Runs a command on each group, and returns the groups and parts of groups that passed."""

    def run(group: Group) -> list[Group]:
        command = make_command(join(group, folder), group)
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode == 0:
            return [group]
        if len(group) == 1:
            print(f"{done.stdout}{done.stderr}FAILED: {group[0].path}", flush=True)
            return []
        complaints = (line for line in (done.stdout + done.stderr).splitlines() if "error:" in line)
        print(f"Halving a group of {len(group)} after: {next(complaints, '')}", flush=True)
        return run(group[: len(group) // 2]) + run(group[len(group) // 2 :])

    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    with ThreadPoolExecutor(int(os.environ.get("JOBS", len(os.sched_getaffinity(0))))) as pool:
        return [part for parts in pool.map(run, groups) for part in parts]
