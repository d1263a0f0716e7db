"""Compiles sources of a build again with more options, and lists the objects for the linker."""

import argparse
import shlex
import sys
from pathlib import Path

from source_groups import Command, Group, Source, digest, make_groups, read_sources, run_groups


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("build", type=Path, help="the folder with compile_commands.json")
    add("folder", type=Path, help="the folder for the objects and their list, objects.txt")
    add("sources", type=Path, nargs="+")
    add("--launcher", type=shlex.split, default=[], help="such as ccache")
    add("--options", type=shlex.split, default=[], help="they follow each source's own")
    arguments = parser.parse_args()
    folder: Path = arguments.folder.resolve()
    wanted = set(arguments.sources)
    sources = [each for each in read_sources(arguments.build.resolve()) if each.path in wanted]

    def object_of(group: Group) -> Path:
        return folder / f"{digest(str(source.path) for source in group)}.o"

    def compile_command(unit: Source, group: Group) -> Command:
        files = ("-c", unit.path, "-o", object_of(group))
        return [*arguments.launcher, *unit.command, *arguments.options, *files]

    compiled = run_groups(make_groups(sources), folder, compile_command)
    (folder / "objects.txt").write_text(shlex.join(str(object_of(group)) for group in compiled))
    return 0 if sum(map(len, compiled)) == len(wanted) else 1


if __name__ == "__main__":
    sys.exit(main())
