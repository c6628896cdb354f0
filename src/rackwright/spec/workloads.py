"""What a researcher says about a workload. The cluster's profile supplies the rest."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from rackwright.core.errors import SpecError
from rackwright.document.schema import Section, describe
from rackwright.document.types import (
    HostName,
    Image,
    Label,
    Name,
    OneLine,
    OneOrMore,
    PublicKey,
    User,
    matching,
)
from rackwright.document.units import Bytes, Seconds

Priority = Literal["low", "normal", "high"]
VariableName = Annotated[str, matching(r"[A-Za-z_]\w*", "a variable", "write it like HF_HOME")]


def _argument_vector(command: Any) -> Any:
    """Return a command's arguments. Text is a line for the shell, and a list is run as it is."""
    if not isinstance(command, str):
        return command
    if not command.strip():
        raise SpecError("is empty", "say what to run")
    return ["sh", "-c", command]


def _one_argument(arguments: Any) -> Any:
    if isinstance(arguments, str) and re.match(r"[^=\s]+\s+\S", arguments):
        message = f"{describe(arguments)} could be one argument or several"
        raise SpecError(message, "write a list, like [--dtype, half]")
    return arguments


Words = Annotated[tuple[str, ...], OneOrMore]


class Workload(Section):
    image: Image
    gpus: int | None = Field(None, ge=0, le=1024)
    """For each pod. By default one; for training, all that a node has."""
    accelerator: Label | None = None
    pool: Name | None = None
    cpus: float = Field(1, ge=0.001, le=100_000)
    memory: Bytes | None = None
    """Reserved, and not to be exceeded. By default and at most, its GPUs' share of the node's."""
    env: dict[VariableName, str] = {}
    secrets: Annotated[tuple[HostName, ...], OneOrMore] = ()
    """Secrets of the namespace, whose keys become variables."""
    volumes: Annotated[tuple[Name, ...], OneOrMore] | None = None
    """By default, all of the tenant's that any number of the pool's nodes can mount."""
    priority: Priority = "normal"


class Batch(Workload):
    """A workload that ends."""

    command: Annotated[Words, BeforeValidator(_argument_vector)] = Field(min_length=1)
    """One line for the shell, or a list of a program and its arguments."""
    retries: int = Field(3, ge=0, le=1000)
    time_limit: Seconds | None = None


class Training(Batch):
    nodes: int = Field(1, ge=1, le=9999)
    queue: Literal["cluster", "fleet"] = "cluster"
    launcher: Literal["torchrun", "mpi"] = "torchrun"
    within: Literal["rack", "leaf-group", "pod"] | None = None
    """Wait until it fits in one. By default it is placed as closely as there is room for."""
    screen: bool = False
    """Screen its nodes before each start."""


class DataProcessing(Batch):
    workers: int = Field(1, ge=1, le=100_000)
    shards: int | None = Field(None, ge=1, le=100_000)
    """Without it, the workers take their shards from a queue of the user's own."""


class DevMachine(Workload):
    user: User
    keys: Annotated[tuple[PublicKey, ...], OneOrMore] = ()
    members: Annotated[tuple[OneLine, ...], OneOrMore] = ()
    """The users and groups who may enter it, besides whoever submits it. By default `user`."""
    home: Name | None = None
    """The volume that holds the user's folder. By default the one called `home`."""


class Inference(Workload):
    model: OneLine
    """A path on a volume, or a name on a model hub."""
    engine: Literal["vllm", "tgi"] = "vllm"
    args: Annotated[Words, BeforeValidator(_one_argument)] = ()
    replicas: int = Field(1, ge=0, le=10_000)
    max_replicas: int | None = Field(None, ge=1, le=10_000)
    requests_per_replica: int = Field(16, ge=1)
    """Running and waiting ones, above which it grows towards `max_replicas`."""
    priority: Priority = "high"

    @model_validator(mode="after")
    def _scales_upwards(self) -> Self:
        if self.max_replicas and not 1 <= self.replicas <= self.max_replicas:
            message = f"it cannot scale from {self.replicas} to {self.max_replicas}"
            raise SpecError(message, "keep 'replicas' from 1 to 'max_replicas'", ("replicas",))
        return self


KINDS: dict[str, type[Workload]] = {
    "training": Training,
    "data": DataProcessing,
    "dev": DevMachine,
    "inference": Inference,
}
