"""`frit bench` and `frit demo`."""

import argparse
import json
import math
import sys
from collections.abc import Callable, Collection, Sequence
from importlib.util import find_spec
from pathlib import Path

import frit
from frit.bench import gpu_workloads, operations, sampling, text
from frit.bench.libraries import HANDWRITTEN, LIBRARIES
from frit.bench.results import Run
from frit.bench.runner import Settings, begin_run, measure
from frit.bench.workload import Workload
from frit.bench.workloads import WORKLOADS, select
from frit.examples import volatility

DEMO_WORKLOADS = (
    *("logistic", "bifurcation", "grad-loop", "selu*"),
    *("uniform", "normal", "truncated-normal", "multinomial", "matmul", "gram", "svd"),
)


def positive(kind: Callable[[str], float]) -> Callable[[str], float]:
    def positive_number(argument: str) -> float:
        value = kind(argument)
        if not 0 < value < math.inf:
            raise argparse.ArgumentTypeError(f"{argument} is not a positive number")
        return value

    return positive_number


def library_names(argument: str) -> list[str]:
    names = [name for name in argument.lower().split(",") if name not in ("", "none")]
    for name in names:
        if name not in LIBRARIES:
            raise argparse.ArgumentTypeError(f"{name!r} is not one of: {', '.join(LIBRARIES)}")
    return names


def add_bench_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("workloads", nargs="*", help="names, or patterns such as 'logistic*' (default: all)")
    add("--list", action="store_true", help="list the workloads and stop")
    add(
        "--peers",
        type=library_names,
        help="for example numpy,jax or none (default: all that are installed and suit the device)",
    )
    add("--device", help="where frit and the peers run, such as gpu (default: frit's default)")
    add("--scale", type=positive(float), default=Settings.scale, help="multiply the arrays' sizes")
    add("--turns", type=positive(int), default=Settings.turns, help="turns for each library")
    add(
        "--json",
        nargs="?",
        const="-",
        metavar="FILE",
        help="write JSON to FILE, or with no FILE print it instead of the tables",
    )
    add("--html", type=Path, metavar="FILE", help="write a self-contained report")
    add(
        "--strict",
        action="store_true",
        help="for frit's developers: fail if a speed target is missed",
    )


def add_demo_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--output", type=Path, default=Path(), help="the folder for the pictures")
    parser.add_argument("--scale", type=positive(float), default=1.0, help="multiply the sizes")


def choose_for_cpu(arguments: argparse.Namespace) -> tuple[list[Workload], list[str], bool]:
    """The workloads, the libraries, and whether single operations are timed too."""
    patterns = [each for each in arguments.workloads if each != operations.NAME]
    if arguments.workloads and not patterns:
        return [], ["frit", "numpy"], True
    with_operations = not arguments.workloads or operations.NAME in arguments.workloads
    return select(patterns), with_frit(arguments.peers, LIBRARIES), with_operations


def choose_for_gpu(arguments: argparse.Namespace) -> tuple[list[Workload], list[str], bool]:
    names = [*with_frit(arguments.peers, gpu_workloads.PEERS), HANDWRITTEN]
    return gpu_workloads.select_for_gpu(arguments.workloads), names, False


def with_frit(peers: list[str] | None, usual: Collection[str]) -> list[str]:
    chosen = usual if peers is None else peers
    return [name for name in LIBRARIES if name == "frit" or name in chosen]


def bench(arguments: argparse.Namespace) -> int:
    device = str(frit.device(arguments.device or frit.get_default_device()))
    if arguments.list:
        listed = WORKLOADS if device == "cpu" else gpu_workloads.GPU_WORKLOADS
        print(*(f"{each.name:25} {each.description}" for each in listed), sep="\n")
        if device == "cpu":
            print(f"{operations.NAME:25} {operations.DESCRIPTION}")
        return 0
    choose = choose_for_cpu if device == "cpu" else choose_for_gpu
    workloads, names, with_operations = choose(arguments)
    require_packages(["tqdm", "matplotlib"] if arguments.html else ["tqdm"])
    json_file = None if arguments.json in (None, "-") else Path(arguments.json)
    for file in filter(None, [arguments.html, json_file]):
        prepare_to_write(file)
    show_tables = arguments.json != "-"

    settings = Settings(scale=arguments.scale, turns=arguments.turns, device=device)
    run = run_workloads(workloads, names, settings, show_tables=show_tables, json_file=json_file)
    if with_operations:
        with frit.default_device(device):
            run.operations = time_operations(settings)
        if show_tables:
            print(text.operations_table(run), end="\n\n")
    if show_tables:
        print(text.answers_summary(run))
    else:
        print(json.dumps(run.as_json(), indent=2))
    if arguments.strict:
        print(text.targets(run), file=sys.stdout if show_tables else sys.stderr)
    if json_file:
        write_json(json_file, run)
        print(f"Wrote {json_file}", file=sys.stderr)
    if arguments.html:
        from frit.bench.report import html_report

        save(arguments.html, html_report(run).encode())
    missed = arguments.strict and not all(verdict.met for verdict in run.verdicts())
    return 1 if missed or has_failed(run) else 0


def demo(arguments: argparse.Namespace) -> int:
    workloads = select(DEMO_WORKLOADS)
    require_packages(["tqdm", "matplotlib", *{name for each in workloads for name in each.needs}])
    from frit.bench import figures

    pictures = {
        arguments.output / "bifurcation.png": figures.bifurcation_diagram,
        arguments.output / "samplers.png": figures.sampler_histograms,
    }
    volatility_picture = arguments.output / "volatility.png"
    for file in [*pictures, volatility_picture]:
        prepare_to_write(file)
    settings = Settings(scale=arguments.scale, turns=1)
    run = run_workloads(workloads, ["frit", "numpy"], settings, show_tables=True)
    print(text.answers_summary(run))
    for file, draw in pictures.items():
        if png := draw(run):
            save(file, png)
    print(f"\nvolatility: {volatility.__doc__}", flush=True)
    draws = sampling.chain_length(arguments.scale)
    return 1 if volatility.main(volatility_picture, draws) or has_failed(run) else 0


def run_workloads(
    workloads: Sequence[Workload],
    names: Sequence[str],
    settings: Settings,
    *,
    show_tables: bool,
    json_file: Path | None = None,
) -> Run:
    """`json_file` gets the results so far after each workload, in case the run is cut short."""
    from tqdm import tqdm

    layout = "{n}/{total} |{bar:20}| {elapsed} {desc}{postfix}"
    # With `disable=None`, the bar appears only on a terminal.
    with tqdm(total=len(workloads), bar_format=layout, leave=False, disable=None) as bar:

        def show(paragraph: str) -> None:
            if show_tables:
                bar.write(paragraph + "\n")
                sys.stdout.flush()

        run, libraries = begin_run(names, settings, bar.set_postfix_str)
        show("\n".join(text.setting(run)))
        for workload in workloads:
            bar.set_description_str(workload.name)
            run.outcomes.append(measure(workload, libraries, settings, bar.set_postfix_str))
            show(text.table(run.outcomes[-1]))
            # A pipe would get one document after another.
            if json_file and (json_file.is_file() or not json_file.exists()):
                write_json(json_file, run)
            bar.update()
    return run


def time_operations(settings: Settings) -> list[operations.Timing]:
    from tqdm import tqdm

    total = len(operations.SIZES) * len(operations.EXPRESSIONS)
    timings = operations.measure(settings.scale, settings.turns)
    return list(tqdm(timings, operations.NAME, total, leave=False, disable=None))


def has_failed(run: Run) -> bool:
    is_wrong = not all(each.is_right for each in run.operations)
    return is_wrong or "frit" in run.absent or any(outcome.failed for outcome in run.outcomes)


def require_packages(names: Sequence[str]) -> None:
    missing = sorted(name for name in names if find_spec(name) is None)
    if missing:
        raise ValueError(f"this needs {', '.join(missing)}. Run: pip install 'frit[bench]'")


def prepare_to_write(file: Path) -> None:
    """Fails now, and not after minutes of timing."""
    file.parent.mkdir(parents=True, exist_ok=True)
    existed = file.exists()
    file.open("ab").close()
    if not existed:
        file.unlink()


def write_json(file: Path, run: Run) -> None:
    file.write_text(json.dumps(run.as_json(), indent=2))


def save(file: Path, content: bytes) -> None:
    file.write_bytes(content)
    print(f"Wrote {file}", file=sys.stderr)
