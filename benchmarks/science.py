"""Transforms, filters and solvers, beside the libraries that people use for them."""

from collections.abc import Iterator, Sequence
from functools import partial

from benchmarks.case import Library, MakeCase, Program, in_jax, in_numpy, run_by
from benchmarks.comparison import Comparison
from benchmarks.programs import equations, fits, images, spectra
from frit.bench.checks import Array
from frit.bench.libraries import Call


def in_double_jax(program: Program, inputs: Sequence[Array]) -> Call:
    import jax

    jax.config.update("jax_enable_x64", True)
    return in_jax(program, inputs)


def in_torch(program: Program, inputs: Sequence[Array]) -> Call:
    import torch

    return partial(program, torch, *map(torch.from_numpy, inputs))


PEERS: dict[str, Library] = {
    "SciPy": in_numpy,
    "JAX": in_double_jax,
    "diffrax": in_double_jax,
    "Optimistix": in_double_jax,
    "PyTorch": in_torch,
}


def beside(
    peer: str, name: str, make: MakeCase, speed: float, is_start: bool = False
) -> Comparison:
    return Comparison(
        f"{name}-{peer.lower()}",
        "element",
        run_by(PEERS[peer], peer, make),
        make,
        1 / speed,
        is_start,
    )


def transforms() -> Iterator[Comparison]:
    shapes = [
        (1000,),
        (4096,),
        (100003,),
        (2**20,),
        (256, 256),
        (1000, 1000),
        (1024, 1024),
        (251, 257),
        (64, 64, 64),
        (100, 100, 100),
    ]
    for shape in shapes:
        for name in "fftn", "rfftn":
            yield beside(
                "SciPy",
                f"{name}-{'x'.join(map(str, shape))}",
                partial(spectra.transform, name, shape),
                1,
            )
    for side in 64, 250, 512:
        yield beside("JAX", f"flow-{side}", partial(spectra.flow, side, False), 1)
        yield beside("JAX", f"flow-gradient-{side}", partial(spectra.flow, side, True), 1)


def differential_equations() -> Iterator[Comparison]:
    cases: dict[str, MakeCase] = {
        "ensemble": partial(equations.ensemble, 10_000),
        "gradient": equations.gradient,
        "stiff": equations.stiff,
    }
    for name, make in cases.items():
        yield beside("diffrax", f"ode-{name}-start", make, 10, is_start=True)
        yield beside("diffrax", f"ode-{name}", make, 10)
    yield beside("diffrax", "ode-odd-ensemble", partial(equations.ensemble, 1009), 10)


def solvers() -> Iterator[Comparison]:
    for name, make in ("curve-fits", fits.curves), ("roots", fits.roots):
        # A loop over SciPy takes the same time for each member, so a few stand for all.
        yield Comparison(
            f"{name}-scipy",
            "element",
            run_by(in_numpy, "SciPy", partial(make, 100)),
            partial(make, 10_000),
            1 / 100,
        )
        yield beside("Optimistix", name, partial(make, 10_000), 3)
    for side in 101, 1000:
        solve = partial(fits.laplacian, side, False)
        yield beside("SciPy", f"cg-{side}", solve, 1.5)
        yield Comparison(
            f"cg-gradient-{side}", "element", solve, partial(fits.laplacian, side, True), 2.2
        )


def filters() -> Iterator[Comparison]:
    for name in images.FILTERS:
        for side in 333, 2048:
            yield beside("SciPy", f"{name}-{side}", partial(images.filtered, name, side), 3)
    for batch in 32, 128:
        yield beside("PyTorch", f"convnet-{batch}", partial(images.training_step, batch), 1)
    for width in 32, 64:
        yield beside(
            "JAX", f"physics-informed-{width}", partial(equations.physics_informed, width), 1
        )


ENTRIES = [*transforms(), *differential_equations(), *solvers(), *filters()]
