"""Arrays that are one on some paths and two on others. A write to either is refused."""

import gc
import weakref
from collections.abc import Iterable
from typing import Any

from frit._control import host_arrays
from frit._control.attempts import Retrace, Unrecordable, current, local
from frit._control.rewriting import Site
from frit._core import _regions


class Aliases:
    def __init__(self) -> None:
        # By the id of a root: that root, one that it may be, and the statement that joined them.
        self._links: dict[int, list[tuple[weakref.ref[Any], weakref.ref[Any], Site]]] = {}

    def add(self, first: Any, second: Any, site: Site) -> None:
        for one, other in (first, second), (second, first):
            self._links.setdefault(id(one), []).append((weakref.ref(one), weakref.ref(other), site))

    def of(self, root: Any) -> list[tuple[Any, Site]]:
        links = (
            (other(), site) for one, other, site in self._links.get(id(root), ()) if one() is root
        )
        return [(other, site) for other, site in links if other is not None]

    def guard(self, root: Any) -> None:
        if self.of(root):
            gc.collect()
        for _, site in self.of(root):
            unrolled = current().lessons.unrolled
            if site in current().could_unroll and site not in unrolled:
                unrolled.add(site)
                raise Retrace
            reason = f"it writes to an array that, after {site}, may or may not be another one"
            raise Unrecordable(reason, "Assign a copy there, or write with x[...] = y")


def with_aliases(root: Any) -> list[Any]:
    aliases = current().aliases
    return [root, *(other for other, _ in (aliases.of(root) if aliases else ()))]


def link_each(result: Any, roots: list[Any], site: Site) -> None:
    attempt = current()
    if attempt.aliases is None:
        attempt.aliases = Aliases()
        _regions.guard_writes(_guard)
    for root in roots:
        # No guard sees the writes to one of NumPy's arrays.
        host_arrays.promote(root)
        attempt.aliases.add(result, root, site)


def link(results: Iterable[tuple[Any, list[Any]]], site: Site) -> None:
    """Each result comes with the roots that it may be. Two that may be the same root are linked."""
    complete = [(x, [each for one in roots for each in with_aliases(one)]) for x, roots in results]
    holders: dict[int, list[Any]] = {}
    for result, roots in complete:
        for root in {id(each): each for each in roots}.values():
            link_each(result, holders.setdefault(id(root), [root]), site)
            holders[id(root)].append(result)


def _guard(root: Any) -> None:
    if local.attempt is not None and local.attempt.aliases is not None:
        local.attempt.aliases.guard(root)
