"""Times frit beside CmdStan, and beside nutpie on Stan's compiled gradient.

`python -m benchmarks.posteriors.with_stan [NAME...]` runs the models that have a program in stan/.
It needs cmdstanpy, nutpie and bridgestan. All run four chains on one thread, with 1,000 iterations
of warm-up and 1,000 draws. The seconds are those of the processor, without compiling.
"""

import argparse
import inspect
import os
import shutil
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np

import frit
from benchmarks.__main__ import select
from benchmarks.posteriors import ENTRIES
from benchmarks.posteriors.posterior import Posterior, least_effective_draws
from frit import infer

PROGRAMS = Path(__file__).with_name("stan")
# From a seed to the draws by site, and the seconds that they took.
Sampler = Callable[[int], tuple[Any, float]]


def timed(
    call: Callable[[], Any], clock: Callable[[], float] = time.process_time
) -> tuple[Any, float]:
    start = clock()
    return call(), clock() - start


def childrens_time() -> float:
    return os.times().children_user + os.times().children_system


def samplers(posterior: Posterior, folder: Path) -> dict[str, Sampler]:
    import cmdstanpy
    import nutpie

    arguments = posterior.arguments()
    data = dict(zip(inspect.signature(posterior.model).parameters, arguments, strict=True))
    data |= dict(zip("NK", arguments[0].shape, strict=False))
    program = shutil.copy2(PROGRAMS / f"{posterior.name}.stan", folder)
    executable = cmdstanpy.CmdStanModel(stan_file=program)
    library = nutpie.compile_stan_model(filename=program).with_data(**data)

    def with_frit(seed: int) -> tuple[Any, float]:
        key = frit.random.key(seed)
        return timed(lambda: infer.nuts(posterior.model, *arguments, key=key, progress=False).draws)

    def with_cmdstan(seed: int) -> tuple[Any, float]:
        options = {"seed": seed, "parallel_chains": 1, "show_progress": False}
        fit, seconds = timed(lambda: executable.sample(data, **options), childrens_time)
        return {k: x.reshape(4, 1000, -1) for k, x in fit.stan_variables().items()}, seconds

    def with_nutpie(seed: int, is_low_rank: bool) -> tuple[Any, float]:
        options = {"tune": 1000, "chains": 4, "cores": 1, "progress_bar": False, "seed": seed}
        options["low_rank_modified_mass_matrix"] = is_low_rank
        trace, seconds = timed(lambda: nutpie.sample(library, **options))
        return {k: np.asarray(x) for k, x in trace.posterior.items()}, seconds

    with_frit(0)
    return {
        "frit": with_frit,
        "CmdStan": with_cmdstan,
        "nutpie": lambda seed: with_nutpie(seed, False),
        "nutpie low-rank": lambda seed: with_nutpie(seed, True),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--keys", type=int, default=3)
    parser.add_argument("--folder", type=Path, default=Path("out/stan"), help="for the builds")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    frit.set_num_threads(1)
    warnings.simplefilter("ignore", infer.ConvergenceWarning)
    written = [each for each in ENTRIES if (PROGRAMS / f"{each.name}.stan").exists()]
    for posterior in select(written, arguments.names):
        rates = []
        for name, sampler in samplers(posterior, arguments.folder).items():
            runs = map(sampler, range(1, 1 + arguments.keys))
            rate = geometric_mean(least_effective_draws(x) / seconds for x, seconds in runs)
            rates.append(f"{name} {rate:,.0f}")
        print(f"{posterior.name:18} effective draws per second: {', '.join(rates)}", flush=True)


if __name__ == "__main__":
    main()
