"""Times frit beside NumPyro, on the models that also have a program in stan/.

`python -m benchmarks.posteriors.with_numpyro [NAME...]` measures as `with_stan` does. A whole chain
of NumPyro's is one compiled function, in float64.
"""

import argparse
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from numpyro import distributions as dist, factor, sample
from numpyro.infer import MCMC, NUTS

from benchmarks.__main__ import select
from benchmarks.posteriors import ENTRIES
from benchmarks.posteriors.rates import Sampler, frit_sampler, print_rates, timed


def uncentred(x: Any, y: Any) -> None:
    beta = sample("beta", dist.Normal(0, 100).expand(x.shape[1:]))
    sample("y", dist.Normal(x @ beta, sample("sigma", dist.HalfNormal(5))), obs=y)


def logistic(x: Any, y: Any) -> None:
    beta = sample("beta", dist.Normal(0, 2.5).expand(x.shape[1:]))
    sample("y", dist.Bernoulli(logits=x @ beta), obs=y)


def overdispersed(x: Any, y: Any) -> None:
    beta = sample("beta", dist.Normal(0, 2.5).expand(x.shape[1:]))
    phi = sample("phi", dist.Gamma(2, 0.5))
    sample("y", dist.NegativeBinomial2(jnp.exp(x @ beta), phi), obs=y)


def meta_analysis(errors: Any, effects: Any) -> None:
    mu, tau = sample("mu", dist.Normal(0, 5)), sample("tau", dist.HalfNormal(5))
    z = sample("z", dist.Normal().expand(errors.shape))
    sample("effects", dist.Normal(mu + tau * z, errors), obs=effects)


def intercepts(group: Any, x: Any, y: Any) -> None:
    mu, tau = sample("mu", dist.Normal(0, 10)), sample("tau", dist.HalfNormal(2))
    levels = sample("levels", dist.Normal(mu, tau).expand([int(group.max()) + 1]))
    mean = levels[group] + sample("slope", dist.Normal(0, 10)) * x
    sample("y", dist.Normal(mean, sample("sigma", dist.HalfNormal(2))), obs=y)


def marginal_process(x: Any, y: Any) -> None:
    length, height = sample("length", dist.Gamma(25, 5)), sample("height", dist.HalfNormal(2))
    noise = sample("sigma", dist.LogNormal(-1, 1)) ** 2 * jnp.eye(len(x))
    covariance = height**2 * jnp.exp(-0.5 * ((x[:, None] - x) / length) ** 2) + noise
    sample("y", dist.MultivariateNormal(jnp.zeros(len(x)), covariance), obs=y)


def garch(y: Any) -> None:
    mu, least = sample("mu", dist.Normal()), sample("least", dist.HalfNormal())
    alpha = sample("alpha", dist.Uniform())
    beta = (1 - alpha) * sample("share", dist.Uniform())

    def step(variance: Any, each: Any) -> tuple[Any, Any]:
        return least + alpha * (each - mu) ** 2 + beta * variance, variance

    sample("y", dist.Normal(mu, jnp.sqrt(jax.lax.scan(step, 1.0, y)[1])), obs=y)


def hidden_markov(y: Any) -> None:
    transition = sample("transition", dist.Dirichlet(jnp.ones((2, 2))))
    means = sample("means", dist.ImproperUniform(dist.constraints.ordered_vector, (), (2,)))
    factor("prior", dist.Normal(5, 5).log_prob(means).sum())
    emissions = dist.Normal(means, sample("sigma", dist.HalfNormal(2))).log_prob(y[:, None])
    peaks = emissions.max(1, keepdims=True)

    def step(predicted: Any, likelihoods: Any) -> tuple[Any, Any]:
        joint = predicted * likelihoods
        return joint / joint.sum() @ transition, joint.sum()

    _, totals = jax.lax.scan(step, jnp.full(2, 0.5), jnp.exp(emissions - peaks))
    factor("y", jnp.log(totals).sum() + peaks.sum())


MODELS: list[Callable[..., None]] = [
    *(uncentred, logistic, overdispersed, meta_analysis),
    *(intercepts, marginal_process, garch, hidden_markov),
]


def numpyro_sampler(model: Callable[..., None], arguments: tuple[Any, ...]) -> Sampler:
    data = [np.asarray(each) for each in arguments]

    def run_chain(key: Any) -> Any:
        run = MCMC(NUTS(model), num_warmup=1000, num_samples=1000, progress_bar=False)
        run.run(key, *data)
        return run.get_samples()

    chain = jax.jit(run_chain)

    def chains(seed: int) -> dict[str, Any]:
        runs = [chain(key) for key in jax.random.split(jax.random.key(seed), 4)]
        return {site: np.stack([run[site] for run in runs]) for site in runs[0]}

    jax.block_until_ready(chain(jax.random.key(0)))
    return lambda seed: timed(lambda: chains(seed))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--keys", type=int, default=3)
    arguments = parser.parse_args()
    jax.config.update("jax_enable_x64", True)
    models = {each.__name__.replace("_", "-"): each for each in MODELS}
    for posterior in select([each for each in ENTRIES if each.name in models], arguments.names):
        peer = numpyro_sampler(models[posterior.name], posterior.arguments())
        print_rates(posterior, {"frit": frit_sampler(posterior), "NumPyro": peer}, arguments.keys)


if __name__ == "__main__":
    main()
