"""`lock --upgrade`: locked versions give way to this Rackwright's defaults, where that is safe."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase

from rackwright.core.errors import BadInputError, suggest
from rackwright.plan.lock.versions import KUBERNETES, NVIDIA_DRIVER, Offer, unfit_pools
from rackwright.plan.platform.components import COMPONENTS
from rackwright.plan.platform.data_places import DATA
from rackwright.spec import Cluster, Fleet
from rackwright.spec.catalog import Catalog


@dataclass(frozen=True)
class Upgrade:
    names: tuple[str, ...] = ()
    """May have wildcards. With none, every version."""
    cluster: str | None = None

    def takes(self, cluster: str, name: str) -> bool:
        """Return whether the upgrade covers the version with this name in this cluster."""
        named = any(fnmatchcase(name, pattern) for pattern in self.names or ("*",))
        return named and self.cluster in (None, cluster)

    def require_known(self, offered: Mapping[str, Mapping[str, Offer]]) -> None:
        """Refuse an unknown cluster or version, so that a typo does not pass as 'up to date'."""
        if self.cluster is not None and self.cluster not in offered:
            fix = suggest(self.cluster, offered)
            raise BadInputError.of("--cluster", f"there is no cluster '{self.cluster}'", fix)
        known = {
            n for name, names in offered.items() if self.cluster in (None, name) for n in names
        }
        known |= {*(f"component/{name}" for name in COMPONENTS), *(f"data/{name}" for name in DATA)}
        for pattern in self.names:
            if not any(fnmatchcase(name, pattern) for name in known):
                fix = _likely(pattern, known)
                raise BadInputError.of("--upgrade", f"no version is called '{pattern}'", fix)


@dataclass(frozen=True)
class Kept:
    """A version that an upgrade was asked for and left alone."""

    cluster: str
    name: str
    version: str
    reason: str


def upgraded(
    upgrade: Upgrade,
    fleet: Fleet,
    offered: Mapping[str, Mapping[str, Offer]],
    chosen: Mapping[str, Mapping[str, str]],
) -> tuple[dict[str, dict[str, str]], tuple[Kept, ...]]:
    """Return each cluster's versions after the upgrade, and the versions that had to stay."""
    upgrade.require_known(offered)
    versions, kept = {cluster: dict(locked) for cluster, locked in chosen.items()}, []
    for cluster, spec in fleet.clusters.items():
        for name, offer in offered[cluster].items():
            current = chosen[cluster][name]
            if not upgrade.takes(cluster, name):
                continue
            if offer.stated:
                kept.append(Kept(cluster, name, current, "the spec states it"))
            elif current != offer.version:
                if reason := obstacle(spec, fleet.catalog, name, current, offer.version):
                    kept.append(Kept(cluster, name, current, reason))
                else:
                    versions[cluster][name] = offer.version
    return versions, tuple(kept)


def _likely(word: str, known: Collection[str]) -> str:
    whole = sorted(name for name in known if name.endswith(f"/{word}"))
    return suggest(whole[0] if whole else word, sorted(known))


def _numbers(version: str) -> tuple[int, ...]:
    """Return the numbers in a version, or in an image's tag."""
    tag = version.partition("@")[0].rpartition("/")[2].rpartition(":")[2]
    return tuple(map(int, re.findall(r"\d+", tag)))


def obstacle(spec: Cluster, catalog: Catalog, name: str, locked: str, default: str) -> str | None:
    """Return why the default cannot replace the locked version, or None if it can."""
    old, new = _numbers(locked), _numbers(default)
    if new < old:
        return f"the default, {default}, is older"
    if name == KUBERNETES and new[1] > old[1] + 1:
        return (
            f"the default, {default}, is more than one minor version ahead: "
            f"set 'software.kubernetes.version' to a 1.{old[1] + 1} release first"
        )
    if name == NVIDIA_DRIVER and (unfit := unfit_pools(spec, catalog, default)):
        return f"the default, {default}, does not support {unfit[0]}"
    return None
