from __future__ import annotations

import dataclasses
import sys
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from frit._core import Array, _infer
from frit._core.random import Key
from frit.infer import _export
from frit.infer._models import Keywords, Model, bound

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


class ConvergenceWarning(UserWarning):
    """A fit's diagnostics say that its draws may not represent the posterior."""


@dataclass(frozen=True, repr=False, eq=False)
class Fit:
    """What a method found. Every array's first two axes are (chains, draws)."""

    # A dict of the latent and deterministic sites or, from `nuts_density`, a tree like `init`.
    draws: Any
    stats: dict[str, Array]
    # Wall time after warm-up.
    sampling_seconds: float
    # Whether Ctrl-C stopped it early.
    interrupted: bool
    # The names of the latent sites.
    latents: Sequence[str] = ()
    # For each chain, its last position and its adaptation.
    states: Sequence[dict[str, Array]] = ()
    # From `chees`: how many groups of chains share a start.
    superchains: int = 0
    # From an approximation: the tail index of its importance weights.
    pareto_k: float | None = None
    # The name of the function that made it, and the options that a resumed run must keep.
    method: str = ""
    settings: Mapping[str, Any] = field(default_factory=dict)
    # The model with its arguments, and a key for predictions. They are not pickled.
    _source: tuple[Model, Key] | None = None

    def __setstate__(self, fields: dict[str, Any]) -> None:
        """Pickles of format 1 hold the first four fields."""
        vars(self).update(vars(Fit(**fields)))

    def __copy__(self) -> Fit:
        return dataclasses.replace(self)

    def summary(self) -> _infer.Summary:
        """Means, quantiles, R-hat and effective sample sizes of each site, and the divergences."""
        return _infer.summarize(self._fields())

    def diagnose(self) -> list[str]:
        """The reasons to distrust the draws, each with what to try. They are what it warned of."""
        fields = self._fields()
        # The leaves of a tree may be shown under other names than they were sampled under.
        if not self.latents or not fields["draws"].keys() >= set(self.latents):
            fields["latents"] = list(fields["draws"])
        return _infer.diagnose(fields, self.settings.get("max_tree_depth", sys.maxsize))

    def with_model(self, model: Model, *args: Any, key: Key, model_kwargs: Keywords = None) -> Fit:
        """The fit with its model, which `to_arviz` needs and a pickle does not hold.

        `key` is for the posterior predictive. Another model, or other data, is a `ValueError`.
        """
        whole = bound(model, args, model_kwargs)
        _infer.require_model_of(self._fields(), whole)
        return dataclasses.replace(self, _source=(whole, key))

    def to_arviz(
        self,
        coords: Mapping[str, ArrayLike] | None = None,
        dims: Mapping[str, Sequence[str]] | None = None,
        *,
        log_likelihood: bool = True,
        posterior_predictive: bool = True,
    ) -> Any:
        """The draws, statistics and observations in ArviZ's container and under its names.

        `dims` names the axes of each site, and `coords` labels them. The last two groups take a
        number for each draw and observation, so they can be left out.
        """
        return _export.to_arviz(self, coords, dims, log_likelihood, posterior_predictive)

    def __repr__(self) -> str:
        chains, draws = self._shape()
        return f"<Fit of {', '.join(self._sites())}: {chains} chains of {draws} draws>"

    def _shape(self) -> tuple[int, ...]:
        return next(iter(self.stats.values())).shape

    def _sites(self) -> dict[str, Array]:
        if isinstance(self.draws, dict) and all(isinstance(x, Array) for x in self.draws.values()):
            return dict(self.draws)
        return _infer.named_leaves(self.draws)

    def _fields(self) -> dict[str, Any]:
        """As the extension takes them."""
        return vars(self) | {"draws": self._sites(), "latents": list(self.latents)}


def finished(fit: Fit, method: str, model: Model, key: Key) -> Fit:
    """The fit with what it came from, after any warning about it."""
    fit = dataclasses.replace(fit, method=method, _source=(model, key))
    if fit.interrupted:
        kept = "{} chains of {} draws".format(*fit._shape())
        warnings.warn(f"{method} was interrupted, and returns {kept}", stacklevel=3)
    if problems := fit.diagnose():
        warnings.warn(f"{method}: " + "\n".join(problems), ConvergenceWarning, stacklevel=3)
    return fit
