"""Bayesian models, and samplers for their posteriors."""

from frit._core._infer import Summary, describe, deterministic, factor
from frit.infer._approximations import advi, laplace, maximize, pathfinder
from frit.infer._fit import ConvergenceWarning, Fit
from frit.infer._models import sample
from frit.infer._queries import explain, log_density, predictive
from frit.infer._samplers import Options, chees, hmc, nuts, nuts_density

__all__ = [
    "ConvergenceWarning",
    "Fit",
    "Options",
    "Summary",
    "advi",
    "chees",
    "describe",
    "deterministic",
    "explain",
    "factor",
    "hmc",
    "laplace",
    "log_density",
    "maximize",
    "nuts",
    "nuts_density",
    "pathfinder",
    "predictive",
    "sample",
]
