"""Runs one suite. A wrong result ends it with an error, and a missed limit is only reported."""

import argparse
import importlib
import json
import os
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import asdict, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

SUITES = ("cliffs", "fusion", "ordinary", "peers", "plain", "posteriors", "science", "sizes")
ONE_THREAD = {
    "FRIT_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "XLA_FLAGS": "--xla_cpu_multi_thread_eigen=false",
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("suite", choices=SUITES)
    add("names", nargs="*", help="names, or patterns such as 'network*' (default: all)")
    add("--list", action="store_true", help="list the names and stop")
    add("--one-core", action="store_true", help="keep every library to one thread on one core")
    add("--scale", type=float, default=1.0, help="multiply the arrays' sizes")
    add("--json", type=Path, metavar="FILE", help="also write the results to this file")
    add("--sizes", type=int, nargs="+", help="for `sizes`: only these, and no picture")
    add("--picture", type=Path, default=Path("out/sizes.png"), help="for `sizes`: where to draw")
    arguments = parser.parse_args()
    if arguments.sizes and arguments.suite != "sizes":
        parser.error("--sizes is only for the suite `sizes`")
    return arguments


def select(entries: Sequence[Any], patterns: Sequence[str]) -> list[Any]:
    names = [entry.name for entry in entries]
    for pattern in patterns:
        if not any(fnmatchcase(name, pattern) for name in names):
            sys.exit(f"Nothing matches {pattern!r}. Choose from: {', '.join(names)}")
    return [each for each in entries if any(fnmatchcase(each.name, p) for p in patterns or ["*"])]


def run(arguments: argparse.Namespace) -> None:
    # The libraries read their environment when they are first imported.
    from benchmarks.family import draw
    from benchmarks.timing import Timer

    suite = importlib.import_module(f"benchmarks.{arguments.suite}")
    entries = select(suite.ENTRIES, arguments.names)
    if arguments.list:
        print(*(each.name for each in entries), sep="\n")
        return
    if arguments.sizes:
        entries = [replace(each, sizes=arguments.sizes) for each in entries]
    results = []
    for entry in entries:
        results.append(entry.measure(Timer(), arguments.scale))
        print(entry.describe(results[-1]), flush=True)
    if arguments.json:
        arguments.json.parent.mkdir(parents=True, exist_ok=True)
        arguments.json.write_text(json.dumps([asdict(each) for each in results], default=list))
    if arguments.suite == "sizes" and not arguments.sizes:
        draw(results, arguments.picture)
        print(f"Wrote {arguments.picture}")
    if arguments.suite in ("ordinary", "plain", "posteriors"):
        print(suite.summarise(results))
    missed = [each.name for each in results if not each.is_within_limit]
    print(f"{len(results) - len(missed)} of {len(results)} are within their limits.")
    if missed:
        print("Missed:", *missed)


def main() -> None:
    arguments = parse_arguments()
    # They override OpenBLAS's own choice of kernels for the CPU.
    for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(variable, None)
    with tempfile.TemporaryDirectory(prefix="frit-benchmarks-") as cache:
        os.environ.update(FRIT_CACHE_DIR=cache, FRIT_ENGINE="compiled")
        if arguments.one_core:
            os.environ.update(ONE_THREAD)
            os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
        run(arguments)


if __name__ == "__main__":
    main()
