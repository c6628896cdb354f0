"""kubectl, with whatever login the user's kubeconfig has."""

import json
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rackwright.agent.kube import Api, ApiError
from rackwright.core.errors import StepFailedError
from rackwright.core.progress import Progress

if TYPE_CHECKING:
    from rackwright.plan import ClusterPlan
    from rackwright.project import Project

VERSION = "1.34.3"


def find_kubectl(progress: Progress) -> str:
    if found := shutil.which("kubectl"):
        return found
    from rackwright.runners.tools.conda import conda_programs

    specs = [f"kubernetes-client =={VERSION}"]
    return str(conda_programs(f"kubectl-{VERSION}", specs, progress) / "kubectl")


@dataclass(frozen=True)
class Kubectl:
    program: str
    kubeconfig: Path | None = None
    context: str | None = None
    namespace: str | None = None

    def command(self, *words: object) -> list[str]:
        options = {name: getattr(self, name) for name in ("kubeconfig", "context", "namespace")}
        return [self.program, *(f"--{k}={v}" for k, v in options.items() if v), *map(str, words)]

    def run(self, *words: object, stdin: str = "") -> str:
        done = subprocess.run(
            self.command(*words), input=stdin, capture_output=True, text=True, check=False
        )
        if done.returncode:
            # Its own log lines, which start like E1225, repeat the last line many times over.
            said = [line for line in done.stderr.splitlines() if not line[1:5].isdigit()]
            raise StepFailedError("\n".join(said) or f"kubectl {words[0]} failed")
        return done.stdout

    def items(self, kinds: str, *options: str) -> list[dict[str, Any]]:
        found: list[dict[str, Any]] = json.loads(self.run("get", kinds, *options, "-ojson"))[
            "items"
        ]
        return found


def cluster_kubectl(
    project: "Project", cluster: "ClusterPlan", namespace: str | None, progress: Progress
) -> Kubectl:
    path, adopt = project.kubeconfig_of(cluster), cluster.spec.adopt
    if not path.exists():
        raise StepFailedError(f"{path} does not exist, so {cluster.name} cannot be reached.")
    return Kubectl(find_kubectl(progress), path, adopt.context if adopt else None, namespace)


class KubectlApi(Api):
    """The API by its paths, for the code that the fencing controller shares."""

    def __init__(self, kubectl: Kubectl) -> None:
        self._kubectl = kubectl

    def send(self, method: str, path: str, body: object) -> str:
        verb = {"GET": "get", "POST": "create", "PUT": "replace", "DELETE": "delete"}.get(method)
        words = [verb, f"--raw={path}", *(["--filename=-"] if body else [])]
        if verb is None:  # a patch cannot be raw
            words = ["patch", *_patched(path), "--patch-file=/dev/stdin", "-ojson"]
        try:
            return self._kubectl.run(*words, "--request-timeout=30s", stdin=json.dumps(body))
        except StepFailedError as error:
            raise ApiError(404 if "(NotFound)" in str(error) else 0, str(error)) from None


def _patched(path: str) -> list[str]:
    """Only a Node and a pod's status are patched."""
    match path.removeprefix("/api/v1/").split("/"):
        case ["namespaces", namespace, "pods", name, "status"]:
            return [f"pods/{name}", f"--namespace={namespace}", "--subresource=status"]
        case parts:
            return ["/".join(parts), "--type=merge"]
