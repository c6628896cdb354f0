"""A member of a tenant in the lab, with that tenant's rights and no spec."""

import json

import yaml

from lab_support import eventually

IMAGE = "lab.invalid/research:1"


class Researcher:
    def __init__(self, lab, tenant, group, cluster="lab"):
        self.lab, self.tenant = lab, tenant
        config = yaml.safe_load(lab.kubeconfig(cluster).read_text())
        config["users"][0]["user"] |= {"as": f"member-of-{tenant}", "as-groups": [group]}
        config["contexts"][0]["context"]["namespace"] = tenant
        self.kubeconfig = lab.root.with_name(f"{lab.root.name}-{cluster}-{tenant}.conf")
        self.kubeconfig.write_text(yaml.safe_dump(config))

    def run(self, *words, expect=0):
        return self.lab.inside("env", f"KUBECONFIG={self.kubeconfig}", *words, expect=expect)

    def job(self, *words, expect=0):
        return self.run("rackwright", "job", *words, expect=expect)

    def job_file(self, name, kind, **keys):
        path = self.lab.root / f"{name}.yaml"
        job = {"kind": kind, "name": name, "image": IMAGE, "cpus": 0.01, "memory": "200MB"}
        path.write_text(yaml.safe_dump(job | keys))
        return path

    def submit(self, name, kind, expect=0, **keys):
        return self.job("submit", self.job_file(name, kind, **keys), expect=expect)

    def await_webhooks(self):
        """Kueue and JobSet exit when the API server is away, and restart after a back-off."""
        path = self.job_file("trial", "training", command="true", nodes=2, volumes=[])
        path.write_text(self.job("print", path).stdout)
        trial = 'kubectl create --dry-run=server --filename="$0" 2>&1; true'
        why = (
            "kubectl get pods,endpointslices -A; kubectl -nkueue-system logs deploy/kueue --tail=30"
        )
        assert eventually(lambda: "created" in self.run("sh", "-c", trial, path).stdout, 300), (
            self.lab.inside("sh", "-c", why).stdout
        )

    def status(self, name):
        return json.loads(self.job("status", name, "--json").stdout)["jobs"][0]

    def until(self, name, state, seconds=90, **more):
        def reached():
            return ({"state": state} | more).items() <= self.status(name).items()

        assert eventually(reached, seconds), (
            self.status(name),
            self.run("kubectl", "get", "pods,workloads", "-owide").stdout,
        )
        return self.status(name)

    def pods(self, name):
        listed = self.run("kubectl", "get", "pods", f"-lrackwright.io/workload={name}", "-ojson")
        return json.loads(listed.stdout)["items"]

    def shell(self, name, script, expect=0):
        (pod, *_) = (pod for pod in self.pods(name) if pod["status"]["phase"] == "Running")
        return self.run(
            "kubectl", "exec", pod["metadata"]["name"], "--", "sh", "-c", script, expect=expect
        )

    def create(self, manifest, expect=0, dry_run=True):
        path = self.lab.root / "manifest.json"
        path.write_text(json.dumps(manifest))
        trial = f"--dry-run={'server' if dry_run else 'none'}"
        return self.run("kubectl", "create", f"--filename={path}", trial, expect=expect)
