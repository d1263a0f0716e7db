"""Checks that each folder of src/ includes only from itself and the folders before it."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

LAYERS = [
    "base",
    "graph",
    "math",
    "passes",
    "loops",
    "lower",
    "schedule",
    "pipeline",
    "device",
    "blas",
    "routines",
    "backends/reference",
    "backends/cpu",
    "backends/gpu",
    "backends/cuda",
    "backends/opencl",
    "runtime",
    "ops",
    "transforms",
    "random",
    "linalg",
    "fft",
    "signal",
    "solvers",
    "sparse",
    "optimize",
    "integrate",
    "infer",
]
INCLUDE = re.compile(r'\s*#\s*include\s+"([^"]+)"')


def layer_of(path: str) -> int | None:
    return next((i for i, layer in enumerate(LAYERS) if re.match(f"{layer}[/.]", path)), None)


def violations(root: Path) -> Iterator[str]:
    for file in sorted((root / "include").rglob("*.h")):
        for number, header in private_includes(file):
            yield f"{file}:{number}: a public header includes the private {header}"
    source = root / "src"
    for file in sorted([*source.rglob("*.h"), *source.rglob("*.cpp")]):
        own = layer_of(file.relative_to(source).as_posix())
        if own is None:
            yield f"{file}: its folder is missing from LAYERS in {Path(__file__).name}"
            continue
        for number, header in private_includes(file):
            other = layer_of(header)
            if other is None:
                yield f"{file}:{number}: name {header} by its path from src/"
            elif other > own:
                yield f"{file}:{number}: {LAYERS[own]} comes before {LAYERS[other]} ({header})"


def private_includes(file: Path) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(file.read_text().splitlines(), start=1):
        match = INCLUDE.match(line)
        if match and not match[1].startswith("frit/"):
            yield number, match[1]


def main() -> int:
    root = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parents[1]
    found = list(violations(root))
    print(*found, f"layers: {len(found)} includes out of order", sep="\n")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
