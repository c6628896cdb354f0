"""The controller's settings, which the stack writes as JSON into a ConfigMap and a Secret."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from rackwright.agent.kube import Item
from rackwright.agent.screening.thresholds import Thresholds


@dataclass(frozen=True)
class PoolSettings:
    selector: dict[str, str]
    gpus: bool = False
    """Whether a node has to pass a screening before it returns."""
    template: Item | None = None
    """The pod that screens. Without one, only an operator can screen the pool."""
    expected: float | None = None
    inside: float | None = None
    loopback: float | None = None
    rails: tuple[str, ...] = ()
    oversubscription: float = 1

    def thresholds(self, tolerance: float, leaves: Mapping[str, str]) -> Thresholds:
        """Return the bandwidths that this pool's nodes must reach in a screening."""
        return Thresholds(
            tolerance,
            self.expected,
            leaves,
            self.rails,
            inside=self.inside,
            loopback=self.loopback,
            oversubscription=self.oversubscription,
        )


@dataclass(frozen=True)
class AlertSource:
    url: str
    """The URL of Alertmanager."""
    names: tuple[str, ...] | None = None
    """The alerts to pass on, where not all are ours."""
    account: str | None = None
    """For OpenShift's Alertmanager, the folder of the service account to log in with."""


@dataclass(frozen=True)
class Settings:
    cluster: str
    namespace: str
    pools: dict[str, PoolSettings]
    """The pools of workers."""
    fence: bool
    limit: str
    """The most nodes that may be fenced at once: a number or a percentage."""
    silent_after: float
    agents: bool = True
    alertmanager: AlertSource | None = None
    tolerance: float = 0.1
    timeout: float = 300
    """Seconds for one test of a screening."""


@dataclass(frozen=True, repr=False)  # the URL and the key are secrets
class Receiver:
    audience: str
    """`operators`, `tickets` or `tenant/NAME`."""
    type: Literal["feishu", "slack", "webhook"]
    url: str
    secret: str | None = None
    events: tuple[str, ...] = ()
    """The topics that it asks for. With none, it gets all."""
    ca: str | None = None


@dataclass(frozen=True, repr=False)  # the password is a secret
class BmcLogin:
    user: str
    password: str
    port: int
    ca: str | None
