"""Runs nutpie's low-rank adaptation on the suite, with gradients from frit through Python.

`python -m benchmarks.posteriors.with_nutpie [NAME...]` prints its effective draws per gradient.
With `--store` it also writes the moments to references.json. Its chains start at draws from the
posterior, since from random points some never arrive.
"""

import argparse
import json
import math
import warnings
from typing import Any
from unittest import mock

import numpy as np

import frit
from benchmarks.__main__ import select
from benchmarks.posteriors import ENTRIES
from benchmarks.posteriors.posterior import REFERENCES, Posterior, elements, least_effective_draws
from frit import distributions as dist, infer


def layout_of(posterior: Posterior) -> list[tuple[str, dist.Transform, tuple[int, ...]]]:
    """Each latent site, with its map from unconstrained numbers and their shape."""
    layout = []

    def sample(name: str, fn: Any, obs: Any = None) -> Any:
        if obs is not None:
            return obs
        transform = dist.biject_to(fn.support)
        layout.append((name, transform, shape := transform.inverse_shape(fn.shape())))
        return transform(frit.zeros(shape))

    with mock.patch.object(infer, "sample", sample):
        posterior.model(*posterior.arguments())
    return layout


def run(posterior: Posterior, draws: int, is_low_rank: bool) -> tuple[Any, Any]:
    """The latent sites' draws, and nutpie's own result."""
    import nutpie
    from nutpie.compiled_pyfunc import from_pyfunc

    layout, joint = layout_of(posterior), infer.log_density(posterior.model, *posterior.arguments())
    *starts, size = np.cumsum([0, *(math.prod(shape) for *_, shape in layout)]).tolist()

    def constrain(position: Any) -> tuple[dict[str, Any], Any]:
        sites, log_stretch = {}, frit.zeros(())
        for (name, transform, shape), start in zip(layout, starts, strict=True):
            numbers = position[start : start + math.prod(shape)].reshape(shape)
            sites[name] = transform(numbers)
            log_stretch += transform.log_abs_det_jacobian(numbers).sum()
        return sites, log_stretch

    def unconstrained(position: Any) -> Any:
        sites, log_stretch = constrain(position)
        return joint(sites) + log_stretch

    compiled = frit.jit(frit.value_and_grad(unconstrained))

    def log_density(x: Any) -> tuple[float, Any]:
        try:
            value, gradient = compiled(x)
            return float(value), np.array(gradient)
        except (ValueError, np.linalg.LinAlgError):
            return -np.inf, np.zeros(size)

    key, arguments = frit.random.key(0), posterior.arguments()
    settled = infer.nuts(posterior.model, *arguments, key=key, warmup=300, draws=1, progress=False)
    positions = [np.array(state["position"]) for state in settled.states]
    model = from_pyfunc(
        size,
        lambda: log_density,
        lambda *_: lambda x: {"x": np.array(x)},
        [np.dtype(float)],
        [(size,)],
        ["x"],
        make_initial_point_fn=lambda seed: positions[seed % len(positions)],
    )
    settings = {"tune": 1000, "chains": 4, "cores": 1, "low_rank_modified_mass_matrix": is_low_rank}
    trace = nutpie.sample(model, draws=draws, seed=1, progress_bar=False, **settings)
    return frit.vmap(frit.vmap(constrain))(trace.posterior["x"].values)[0], trace


def store_reference(posterior: Posterior, sites: dict[str, Any]) -> None:
    moments = {}
    for name, x in elements(sites).items():
        if x.std() > 0:
            sizes = [float(infer.describe(y)["ess_bulk"]) for y in (x, (x - x.mean()) ** 2)]
            moments[name] = [float(f"{y:.7g}") for y in (x.mean(), x.std(), round(min(sizes)))]
    stored = json.loads(REFERENCES.read_text()) if REFERENCES.exists() else {}
    lines = [f' "{k}": {json.dumps(x)}' for k, x in (stored | {posterior.name: moments}).items()]
    REFERENCES.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--draws", type=int, default=2500)
    parser.add_argument("--diagonal", action="store_true", help="for thousands of parameters")
    parser.add_argument("--store", action="store_true")
    arguments = parser.parse_args()
    frit.set_engine("compiled")
    warnings.simplefilter("ignore", infer.ConvergenceWarning)
    for posterior in select(ENTRIES, arguments.names):
        sites, trace = run(posterior, arguments.draws, not arguments.diagonal)
        efficiency = 1000 * least_effective_draws(sites) / int(trace.sample_stats["n_steps"].sum())
        print(f"{posterior.name:22} {efficiency:7.1f} per 1,000 gradients", flush=True)
        if arguments.store and posterior.closed_form is None:
            store_reference(posterior, sites)


if __name__ == "__main__":
    main()
