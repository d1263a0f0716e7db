"""One of everything that frit can pickle, with a way to tell that each has come back whole.

`write()` stores them in data/, in the format of the frit that runs it. The pickles name the three
rules here, so those keep their names.
"""

import dataclasses
import pickle
from pathlib import Path

import numpy as np

import frit
from frit import distributions as dist, infer, linalg

DATA = Path(__file__).parent / "data"
PROTOCOL = 4
MODULES = [frit, linalg, frit.random, frit.special, frit.init, infer, dist, dist.constraints]
MODULES += [dist.transforms]
X = np.array([0.25, -1.5, 3.0])
MATRIX = np.array([[2.0, 0], [0, 0.5]])


def public_objects():
    """The functions and classes, by their public names."""
    found = {}
    for module in MODULES:
        for name, value in vars(module).items():
            is_own = str(getattr(value, "__module__", "")).startswith("frit")
            is_named = hasattr(value, "__name__") and callable(value)
            is_import = module is not frit and (vars(frit).get(name) is value or "borrow" in name)
            if is_own and is_named and not is_import and not name.startswith("_"):
                found[module.__name__, name] = value
    return found


def forward_rule(x):
    return frit.sin(x), x


def backward_rule(x, cotangent):
    return (2 * x * cotangent,)


def tangent_rule(primals, tangents):
    return frit.sin(*primals), 3 * tangents[0]


def with_rules():
    by_vjp = frit.custom_vjp(frit.sin)
    by_vjp.defvjp(forward_rule, backward_rule)
    by_jvp = frit.custom_jvp(frit.sin)
    by_jvp.defjvp(tangent_rule)
    by_terms = frit.custom_jvp(frit.sin)
    by_terms.defjvps(frit.fma)
    return {"custom_vjp": by_vjp, "custom_jvp": by_jvp, "defjvps": by_terms}


def fit(draws):
    stats = {"diverging": frit.asarray([[False, True, False, False]] * 2)}
    return infer.Fit(draws, stats, 0.5, False)


def samples(version):
    rng = frit.random.default_rng(3)
    rng.random(2)
    draws = frit.asarray([[1.0, 2, 4, 3], [2, 0, 1, 5]])
    dtypes = ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8", "c8", "c16"]
    found = {
        **{f"array of {dtype}": frit.asarray([[0, 1, 100]], dtype) for dtype in dtypes},
        "scalar": frit.asarray([1.5])[0],
        "no axes": frit.asarray(2),
        "empty": frit.zeros((0, 3)),
        "view": frit.arange(6).reshape(2, 3).T,
        "key": frit.random.key(2**40),
        "legacy keys": frit.random.split(frit.random.key(7, layout="legacy"), (2, 2)),
        "generator": rng,
        "fit": fit({"mu": draws}),
        "fit of a tree": fit((draws, {"b": -draws})),
        "device": frit.device("cpu"),
        "svd": linalg.svd(MATRIX),
        "qr": linalg.qr(MATRIX),
        "eig": linalg.eig(MATRIX),
        "eigh": linalg.eigh(MATRIX),
        "slogdet": linalg.slogdet(MATRIX),
        "unique_all": frit.unique_all([3, 1, 3]),
        "unique_counts": frit.unique_counts([3, 1, 3]),
        "unique_inverse": frit.unique_inverse([3, 1, 3]),
        "finfo": frit.finfo(frit.float32),
        "flags": frit.zeros((2, 3)).flags,
        "namespace info": frit.__array_namespace_info__(),
        "mgrid": frit.mgrid,
        "ogrid": frit.ogrid,
        "r_": frit.r_,
        "c_": frit.c_,
        "tracer error": frit.TracerError("no value"),
        "device error": frit.DeviceError("no device"),
        "method": frit.Array.cumsum,
        "bound method": frit.asarray(X).dot,
        "method of a ufunc": frit.add.accumulate,
        "method of a generator": frit.random.Generator.spawn,
        "sampler of NumPy's": frit.random.standard_normal,
        "function of NumPy's": frit.polyder,
        "jit": frit.jit(frit.sort, static_argnames="axis", device="cpu", fast_math=True),
        "vmap": frit.vmap(frit.sin, in_axes=(0,), out_axes=-1),
        "grad": frit.grad(frit.prod),
        "value_and_grad": frit.value_and_grad(frit.prod, argnums=(0,)),
        "jacobian": frit.jacobian(frit.cumsum),
        "jacfwd": frit.jacfwd(frit.cumsum),
        "hessian": frit.hessian(frit.prod),
        "checkpoint": frit.checkpoint(frit.cos),
        **with_rules(),
    }
    if version >= 2:
        half = dist.Categorical([0.5, 0.5])
        found |= {
            "summary": fit({"mu": draws}).summary(),
            "constraint": dist.constraints.interval(0, frit.asarray([1.0, 2, 4])),
            "transform": dist.biject_to(dist.constraints.positive_ordered_vector),
            "distribution": dist.Normal(X, 2.0).expand((2, 3)).mask(X > 0).to_event(1),
            "truncated": dist.TruncatedDistribution(dist.Gamma(2.0), high=4.0),
            "mixture": dist.Mixture(half, [dist.Laplace(), dist.StudentT(3.0)]),
            "mixture of a batch": dist.Mixture(half, dist.Poisson(log_rate=[0.0, 1.0])),
        }
    if version >= 3:
        maps = [dist.transforms.ExpTransform(), dist.transforms.AffineTransform(X, -2.0)]
        state = {"position": frit.asarray([5.0]), "log_density": frit.asarray(-1.5)}
        found |= {
            "fit with states": dataclasses.replace(
                fit({"mu": draws}),
                latents=["mu"],
                states=[state],
                method="hmc",
                settings={"thin": 2},
            ),
            "power": dist.transforms.PowerTransform(2.0),
            "transformed": dist.TransformedDistribution(dist.Normal(), maps),
            "zero sums": dist.ImproperUniform(dist.constraints.zero_sum(2), (), (2, 3)).support,
            "zero-sum normal": dist.ZeroSumNormal(2.0, (2, 3)),
            "correlation": dist.LKJCholesky(3, 2.0),
            "censored": dist.Censored(dist.Weibull(2.0, 1.5), high=3.0),
            "zero-inflated": dist.ZeroInflatedDistribution(
                dist.BetaBinomial(1.0, 2.0, 9), gate=0.25
            ),
            "order statistics": dist.OrderStatistics(dist.Gumbel(), 3),
            "hidden Markov": dist.HiddenMarkov(half, MATRIX + 1, dist.Normal(X[:2]), 4),
        }
    return found


def meaning(name, value):
    """What the object holds or does, as a tree that NumPy can compare."""
    if isinstance(value, frit.Array):
        return str(value.dtype), value.shape, frit.isscalar(value), np.asarray(value)
    if isinstance(value, tuple | list):
        return type(value), [meaning(name, each) for each in value]
    if isinstance(value, dict | infer.Summary):
        return {key: meaning(name, value[key]) for key in value}, repr(value)
    if isinstance(value, frit.random.Key):
        return value.layout, np.asarray(frit.random.key_data(value))
    if isinstance(value, frit.random.Generator):
        return np.asarray(value.random(3))
    if isinstance(value, infer.Fit):
        return meaning(name, vars(value)), str(value.summary())
    if isinstance(value, dist.Distribution):
        draws = value.sample(frit.random.key(1), (2,))
        return repr(value), repr(value.support), meaning(name, [draws, value.log_prob(draws)])
    if isinstance(value, frit.custom_jvp | frit.custom_vjp):
        return meaning(name, frit.value_and_grad(value)(2.5))
    special = {
        "finfo": lambda: (value, value.tiny),
        "flags": lambda: (value.c_contiguous, value.f_contiguous, value.writeable),
        "namespace info": lambda: value.default_dtypes(),
        "zero sums": lambda: meaning(
            name, value(np.array([[[1, -1], [-1, 1]], [[1, -1], [1, -1]]]))
        ),
        "mgrid": lambda: meaning(name, value[:2, :3]),
        "ogrid": lambda: meaning(name, value[:2, :3]),
        "r_": lambda: meaning(name, value[X, X]),
        "c_": lambda: meaning(name, value[X, X]),
        "method of a generator": lambda: repr(value(frit.random.default_rng(0), 1)),
        "sampler of NumPy's": lambda: value(3).shape,
    }
    if name in special:
        return special[name]()
    return meaning(name, value(frit.asarray(X))) if callable(value) else repr(value)


def path_of(version):
    return DATA / f"everything_format_{version}.pickle"


def write():
    version = frit.zeros(0).__reduce_ex__(PROTOCOL)[1][-5]
    # Each is a pickle of its own, so that one that fails to open hides no other.
    everything = {"samples": samples(version), "names": public_objects()}
    each = {
        part: {name: pickle.dumps(value, PROTOCOL) for name, value in values.items()}
        for part, values in everything.items()
    }
    with path_of(version).open("xb") as file:
        pickle.dump(each, file, PROTOCOL)
