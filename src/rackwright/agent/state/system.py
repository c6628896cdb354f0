"""The desired state of a node's operating system and its health agent."""

from dataclasses import dataclass

from rackwright.agent.health.findings import Level


@dataclass(frozen=True, slots=True)
class Account:
    name: str
    keys: tuple[str, ...]
    uid: int | None
    sudo: bool


@dataclass(frozen=True, slots=True)
class BaseSystem:
    os: str | None = None
    time_servers: tuple[str, ...] = ()
    users: tuple[Account, ...] = ()
    harden_ssh: bool = False
    audit: bool = False
    kernel_arguments: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Sources:
    """What decides the package sources, with the operating system."""

    mirror: str | None
    vendors: dict[str, str]
    """The vendors whose repositories the node needs, each with its version."""


@dataclass(frozen=True, slots=True)
class AgentConfig:
    """The agent's settings."""

    xids: dict[str, Level]
    findings: dict[str, Level]
