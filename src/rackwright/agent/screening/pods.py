"""Runs each group as MPI pods, bound to their nodes past any cordon."""

import copy
import secrets
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from rackwright.agent.kube import Api, ApiError, Item
from rackwright.agent.screening.commands import hung, rail_settings
from rackwright.agent.screening.nccl_log import Result, judge
from rackwright.agent.screening.pairs import Group
from rackwright.agent.vendor import gpu_resources
from rackwright.core.errors import StepFailedError
from rackwright.core.labels import LABEL

SERVICE, RUN = "screen", f"{LABEL}screening"
HOSTS = "HOST_NAME_FORMAT"
"""In a template's command, where the ranks' names go."""
_START_SECONDS = 900


def holds_gpus(pod: Item) -> bool:
    """Return whether the pod asks for accelerators and has not ended."""
    limits = [c.get("resources", {}).get("limits", {}) for c in pod["spec"]["containers"]]
    asks = any(
        name.startswith(tuple(gpu_resources().values())) for limit in limits for name in limit
    )
    return asks and pod["status"].get("phase") not in ("Succeeded", "Failed")


class InPods:
    """Runs each group's test in pods.

    A pod that cannot start says nothing about its node, so the whole screening then fails.
    """

    def __init__(
        self, api: Api, namespace: str, template: Item, timeout: float, owner: str
    ) -> None:
        self._api, self._template, self._timeout, self._owner = api, template, timeout, owner
        self._pods = f"/api/v1/namespaces/{namespace}/pods"

    def __call__(self, groups: Sequence[Group], rail: str | None) -> list[Result]:
        run = f"{self._owner}-{secrets.token_hex(3)}"
        names = [f"{SERVICE}-{run}-{index}" for index in range(len(groups))]
        pods = [
            self._pod(run, name, group, rank, rail)
            for name, group in zip(names, groups, strict=True)
            for rank in range(len(group))
        ]
        try:
            with ThreadPoolExecutor(16) as pool:
                list(pool.map(lambda pod: self._api.request("POST", self._pods, pod), pods))
            results = self._await(run, dict(zip(names, groups, strict=True)))
            return [results[name] for name in names]
        finally:
            with suppress(ApiError):
                self._clear(run)

    def _pod(self, run: str, name: str, group: Group, rank: int, rail: str | None) -> Item:
        pod: dict[str, Any] = copy.deepcopy(self._template)
        pod["metadata"]["name"] = pod["spec"]["hostname"] = f"{name}-{rank}"
        pod["metadata"]["labels"] |= {RUN: run, f"{RUN}-by": self._owner}
        limit = round(_START_SECONDS + 2 * self._timeout)  # in case nobody is left to remove it
        pod["spec"] |= {
            "nodeName": group[rank],
            "subdomain": SERVICE,
            "activeDeadlineSeconds": limit,
        }
        main = pod["spec"]["containers"][0]
        main["command"] = [f"{name}-%d.{SERVICE}" if w == HOSTS else w for w in main["command"]]
        variables = {"PET_NNODES": str(len(group)), "PET_NODE_RANK": str(rank)}
        variables |= rail_settings(rail)
        kept = [entry for entry in main["env"] if entry["name"] not in variables]
        main["env"] = kept + [{"name": key, "value": value} for key, value in variables.items()]
        return {"apiVersion": "v1", "kind": "Pod", **pod}

    def _await(self, run: str, groups: dict[str, Group]) -> dict[str, Result]:
        results: dict[str, Result] = {}
        since: dict[str, float] = {}
        deadline = time.monotonic() + _START_SECONDS
        while len(results) < len(groups):
            time.sleep(1 + len(groups) / 100)
            listed = self._api.items(self._pods, labelSelector=f"{RUN}={run}")
            pods = {pod["metadata"]["name"]: pod for pod in listed}
            for name in groups.keys() - results.keys():
                ranks = [pods.get(f"{name}-{rank}") for rank in range(len(groups[name]))]
                phases = [self._phase(pod, name, time.monotonic() > deadline) for pod in ranks]
                if phases[0] in ("Succeeded", "Failed") or "Failed" in phases:
                    rank = phases.index("Failed") if "Failed" in phases else 0
                    log = self._api.text(f"{self._pods}/{name}-{rank}/log")
                    results[name] = judge(log, int("Failed" in phases), groups[name])
                elif "Pending" in phases:
                    continue
                elif time.monotonic() - since.setdefault(name, time.monotonic()) > self._timeout:
                    results[name] = hung(self._timeout)
        return results

    @staticmethod
    def _phase(pod: Item | None, name: str, late: bool) -> str:
        if pod is None:
            raise StepFailedError(f"A pod of {name} was deleted.")
        status = pod["status"]
        refused = status["phase"] == "Failed" and status.get("reason")  # by the kubelet
        if refused or (late and status["phase"] == "Pending"):
            why = status.get("message") or "it is still pending"
            raise StepFailedError(f"A pod could not run on {pod['spec']['nodeName']}: {why}")
        return str(status["phase"])

    @staticmethod
    def sweep(api: Api, namespace: str, owner: str) -> None:
        """Delete the screening pods that this owner has left behind."""
        api.request(
            "DELETE", f"/api/v1/namespaces/{namespace}/pods", labelSelector=f"{RUN}-by={owner}"
        )

    def _clear(self, run: str) -> None:
        """Delete the run's pods and wait for them, since they hold their GPUs until then."""
        self._api.request("DELETE", self._pods, labelSelector=f"{RUN}={run}")
        deadline = time.monotonic() + 60
        while time.monotonic() < deadline and self._api.items(
            self._pods, labelSelector=f"{RUN}={run}"
        ):
            time.sleep(0.5)
