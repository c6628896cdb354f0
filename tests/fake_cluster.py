"""An API server in memory, with a clock that the test turns. The lab has the real one."""

import copy
import json
from itertools import count
from urllib.parse import parse_qsl

from rackwright.agent.kube import MANAGER, Api, ApiError, stamp
from rackwright.core.labels import FAULT

NODES, PODS = "/api/v1/nodes", "/api/v1/namespaces/team/pods"
WORKLOADS = "/apis/kueue.x-k8s.io/v1beta2/namespaces/team/workloads"
JOBSETS = "/apis/jobset.x-k8s.io/v1alpha2/namespaces/team/jobsets"


def patched(old, change):
    if not isinstance(change, dict):
        return change
    merged = {k: patched((old or {}).get(k), v) for k, v in change.items()}
    return {k: v for k, v in ((old or {}) | merged).items() if v is not None}


def managed(item, entry):
    """The item, with this entry of managedFields in place of the last for its subresource."""
    entries = item["metadata"].get("managedFields", ())
    others = [e for e in entries if e.get("subresource") != entry.get("subresource")]
    return item | {"metadata": item["metadata"] | {"managedFields": [*others, entry]}}


class FakeCluster(Api):
    def __init__(self):
        self.objects, self.writes, self.down, self.now = {}, [], False, 1_800_000_000
        self._versions = count(1)

    def store(self, path, item):
        about = {"name": path.rpartition("/")[2], "uid": path, "namespace": "team"}
        about |= item.get("metadata", {}) | {"resourceVersion": str(next(self._versions))}
        self.objects[path] = item | {"metadata": about}
        return self.objects[path]

    def change(self, path, change, manager="kubectl"):
        old = self.objects[path]
        new = patched(old, change)
        if new.get("spec", {}).get("unschedulable") != old.get("spec", {}).get("unschedulable"):
            owner = {"manager": manager, "fieldsV1": {"f:spec": {"f:unschedulable": {}}}}
            new = managed(new, owner)
        return self.store(path, new)

    def report(self, name, kind, status, skew=0, **more):
        """As a kubelet or an agent does, whose clock is `skew` seconds ahead."""
        node, clock = self.objects[path := f"{NODES}/{name}"], stamp(self.now + skew)
        found = {c["type"]: c for c in node.get("status", {}).get("conditions", ())}
        same = found.get(kind, {}).get("status") == status
        since = found[kind]["lastTransitionTime"] if same else clock
        times = {"lastHeartbeatTime": clock, "lastTransitionTime": since}
        found[kind] = {"type": kind, "status": status} | times | more
        if kind == FAULT:  # the API server notes, by its own clock, when each writer last wrote
            writer = {"manager": MANAGER, "subresource": "status", "time": stamp(self.now)}
            self.objects[path] = managed(node, writer | {"fieldsV1": {"f:status": {}}})
        self.change(path, {"status": {"conditions": list(found.values())}})

    def listed(self, path):
        kind = path.rpartition("/")[2]
        return [item for at, item in self.objects.items() if at.split("/")[-2] == kind]

    def informer(self, _, path, parse, **__):
        cluster = self

        class Current:
            def items(self):
                return (
                    None
                    if cluster.down
                    else [parse(copy.deepcopy(i)) for i in cluster.listed(path)]
                )

        return Current()

    def send(self, method, path, body):
        if self.down:
            raise ApiError(0, "connection refused")
        path, _, query = path.partition("?")
        if "limit" in dict(parse_qsl(query)):
            return json.dumps({"metadata": {}, "items": self.listed(path)})
        if query:
            return ""
        if method == "POST" and not path.endswith("/eviction"):
            if (path := f"{path}/{body['metadata']['name']}") in self.objects:
                raise ApiError(409, "it exists")
            return json.dumps(self.store(path, body))
        target = path.removesuffix("/eviction").removesuffix("/status")
        if target not in self.objects:
            raise ApiError(404, "not found")
        current = self.objects[target]
        if method == "GET":
            return json.dumps(current)
        if body.get("metadata", {}).get("resourceVersion") not in (
            None,
            "",
            current["metadata"]["resourceVersion"],
        ):
            raise ApiError(409, "it has been modified")
        if method == "PUT":
            return json.dumps(self.store(path, body))
        self.writes.append((method, path))
        if method == "DELETE":
            return json.dumps(self.objects.pop(path))
        if method == "POST":
            body = {"metadata": {"deletionTimestamp": stamp(self.now)}}
        elif "conditions" in body.get("status", {}):
            both = (*current.get("status", {}).get("conditions", ()), *body["status"]["conditions"])
            kinds = dict.fromkeys(c["type"] for c in both)
            merged = [
                {k: v for c in both if c["type"] == kind for k, v in c.items()} for kind in kinds
            ]
            body = patched(body, {"status": {"conditions": merged}})
        return json.dumps(self.change(target, body, MANAGER))
