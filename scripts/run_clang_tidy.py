"""Runs clang-tidy on each source that has not passed it as it is now, with the same headers.

A new build folder remembers nothing, so there every source is read.
"""

import argparse
import functools
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from source_groups import (
    GROUP_SIZE,
    Command,
    Group,
    Source,
    digest,
    make_groups,
    read_sources,
    run_groups,
    text_of,
)

CLANG_TIDY = Path(sys.executable).with_name("clang-tidy")


@functools.cache
def ask(*arguments: str | Path) -> str:
    return subprocess.check_output([CLANG_TIDY, *arguments], text=True)


def configuration(source: Source) -> str:
    folder = next(folder for folder in source.path.parents if (folder / ".clang-tidy").exists())
    return ask("--dump-config", folder / "any.cpp", "--")


def with_checks(source: Source) -> Source:
    options = ("--quiet", f"--config={configuration(source)}", "--", *source.command[1:])
    return replace(source, command=options)


def fingerprint(source: Source) -> str:
    texts = map(text_of, [source.path, *sorted(source.headers)])
    return digest([ask("--version"), str(source.path), *source.command, *texts])


def tidy_command(unit: Source, _: Group) -> Command:
    return [CLANG_TIDY, unit.path, *unit.command]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder with compile_commands.json")
    parser.add_argument("--all", action="store_true", help="read every source, each on its own")
    arguments = parser.parse_args()
    build = arguments.build.resolve()
    record = build / "clang-tidy-passed.txt"
    passed = set(record.read_text().split() if record.exists() and not arguments.all else [])

    fingerprints = {source: fingerprint(source) for source in map(with_checks, read_sources(build))}
    waiting = {source for source, mark in fingerprints.items() if mark not in passed}
    in_order = (source for source in fingerprints if source in waiting)
    groups = make_groups(in_order, 1 if arguments.all else GROUP_SIZE)
    print(f"clang-tidy: {len(waiting)} of {len(fingerprints)} sources", flush=True)
    waiting.difference_update(*run_groups(groups, build / "clang-tidy", tidy_command))
    marks = (mark for source, mark in fingerprints.items() if source not in waiting)
    record.write_text("\n".join(marks))
    return 1 if waiting else 0


if __name__ == "__main__":
    sys.exit(main())
