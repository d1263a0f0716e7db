"""Times frit beside CmdStan, and beside nutpie on Stan's compiled gradient.

`python -m benchmarks.posteriors.with_stan [NAME...]` runs the models that have a program in stan/.
It needs cmdstanpy, nutpie and bridgestan. All run four chains on one thread, with 1,000 iterations
of warm-up and 1,000 draws. The seconds are those of the processor, without compiling.
"""

import argparse
import inspect
import os
import shutil
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.__main__ import select
from benchmarks.posteriors import ENTRIES
from benchmarks.posteriors.posterior import Posterior
from benchmarks.posteriors.rates import Sampler, frit_sampler, print_rates, timed

PROGRAMS = Path(__file__).with_name("stan")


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

    def with_cmdstan(seed: int) -> tuple[Any, float]:
        options = {"seed": seed, "parallel_chains": 1, "show_progress": False}
        fit, seconds = timed(lambda: executable.sample(data, **options), childrens_time)
        return {k: x.reshape(4, 1000, -1) for k, x in fit.stan_variables().items()}, seconds

    def with_nutpie(seed: int, is_low_rank: bool) -> tuple[Any, float]:
        options = {"tune": 1000, "chains": 4, "cores": 1, "progress_bar": False, "seed": seed}
        options["low_rank_modified_mass_matrix"] = is_low_rank
        trace, seconds = timed(lambda: nutpie.sample(library, **options))
        return {k: np.asarray(x) for k, x in trace.posterior.items()}, seconds

    return {
        "frit": frit_sampler(posterior),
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
    written = [each for each in ENTRIES if (PROGRAMS / f"{each.name}.stan").exists()]
    for posterior in select(written, arguments.names):
        print_rates(posterior, samplers(posterior, arguments.folder), arguments.keys)


if __name__ == "__main__":
    main()
