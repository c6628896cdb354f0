"""The stacks' servers and their clients, all real programs, with the fleet's certificates."""

import base64
import json
import shutil
import sys
from dataclasses import asdict
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace

import pytest
from jinja2 import Environment
from local_pods import LocalCluster

from rackwright.core import assets
from rackwright.plan.platform.components import vip
from rackwright.plan.platform.images import SAVED_HOST, pull_routes
from rackwright.project import Project
from rackwright.project.tls.store import AuthorityStore
from rackwright.runners.tools.conda import conda_programs
from rackwright.runners.tools.debian import debian_program
from rackwright.stacks.components.platform.observability.certificate_expiry import expiry_rules

from lab_support import eventually
from stores import STORE, declare_stores, user
from support import fleet

ORIGIN, NODE = "example.com", "198.18.0.10"
CACHE = "image-cache-{}"
UNTRUSTED, HUNG_UP = 60, (35, 52, 55, 56)
"""curl's statuses for a certificate that it cannot verify, and for a server that hangs up."""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tls")
    own = {
        "software": {"image_mirrors": {ORIGIN: "http://origin.example.com:5000"}},
        "platform": {"images": {"origins": [ORIGIN]}},
        "health": {},
    }
    stacks = declare_stores(folder, fleet(user(**own), central={"cluster": "a", "store": STORE}))
    plan = Project(folder).plan()
    tools = conda_programs("dev-machine", ("crane ==0.21.6", "ttyd ==1.7.7"), print)
    programs = {
        "nginx": debian_program("nginx", "nginx", print),
        "registry": debian_program("docker-registry", "docker-registry", print),
        "containerd": (containerd := debian_program("containerd", "containerd", print)),
        "ctr": Path(containerd).with_name("ctr"),
        "crane": tools / "crane",
        "rclone": conda_programs("rclone-1.73", ["rclone ==1.73.3"], print) / "rclone",
    }
    stranger = tmp_path_factory.mktemp("stranger")
    with LocalCluster(tmp_path_factory.mktemp("pods"), programs) as cluster:
        yield SimpleNamespace(
            cluster=cluster,
            plan=plan.clusters["a"],
            stack=stacks["a"],
            central=stacks["central"],
            store=AuthorityStore(Project(folder), plan.spec.fleet.name),
            ours=folder / "fleet-ca.crt",
            stranger=Project(stranger).authority(plan.spec.fleet),
            theirs=stranger / "fleet-ca.crt",
        )


def curl(site, url, trust, *options):
    """The answer's status, or else curl's own."""
    done = site.cluster.run(
        "curl", "-so/dev/null", "-m60", "-w%{http_code}", "--cacert", trust, url, *options
    )
    return done.returncode or int(done.stdout)


def secret(site, name):
    return site.stack["Secret", name]["stringData"]


def succeeded(done):
    assert not done.returncode, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def gateway(site):
    cluster, model = site.cluster, site.cluster.pod()
    cluster.start(
        "nsenter",
        f"--net={model.namespace}",
        sys.executable,
        "-m",
        "http.server",
        "-d",
        model.folder,
        8000,
    )
    cluster.name("serve-chat.vision.svc", model.address)
    pod, (port,) = (
        cluster.deploy(site.stack, "rackwright-system/gateway"),
        site.stack["Service", "rackwright-system/gateway"]["spec"]["ports"],
    )
    cluster.forward(vip(site.plan, "gateway"), port["port"], pod, port["targetPort"])
    cluster.until_listening(pod.address, port["targetPort"])
    cluster.until_listening(model.address, 8000)
    return pod


def ask_gateway(site, trust, tenant, address=None):
    header = site.cluster.folder / "header"
    header.write_text(f"Authorization: Bearer {secret(site, f'{tenant}/gateway')['key']}")
    return curl(
        site, f"{address or site.stack.outputs['gateway']}/vision/chat/", trust, f"-H@{header}"
    )


def test_the_gateway_serves_the_owner_and_only_over_tls(site, gateway, tmp_path):
    (tmp_path / "ca.crt").write_text(secret(site, "vision/gateway")["ca.crt"])
    assert ask_gateway(site, tmp_path / "ca.crt", "vision") == 200
    assert ask_gateway(site, site.ours, "speech") == 401
    assert ask_gateway(site, site.theirs, "vision") == UNTRUSTED
    assert ask_gateway(site, site.ours, "vision", f"http://{gateway.address}:8080") == 400


def test_nginx_takes_up_a_new_certificate_by_itself(site, gateway):
    issued = site.stranger.issue("gateway", [vip(site.plan, "gateway")])
    (gateway.volumes["tls"] / "tls.key").write_text(issued.key)
    (gateway.volumes["tls"] / "tls.crt").write_text(issued.chain)
    assert eventually(lambda: ask_gateway(site, site.theirs, "vision") == 200)


def test_an_s3_client_needs_the_tenants_key_and_the_bundle(site, tmp_path):
    """rclone's server takes the place of JuiceFS's behind nginx."""
    cluster, access = site.cluster, secret(site, "vision/s3-data")
    (name,) = (name for name in site.stack.of_kind("Deployment") if "/s3-data" in name)
    pod, bucket = cluster.deploy(site.stack, name, only="nginx"), access["S3_BUCKET"]
    (tmp_path / bucket).mkdir()
    (tmp_path / bucket / "file").write_text("kept")
    login = {"RCLONE_AUTH_KEY": f'"{bucket},{access["AWS_SECRET_ACCESS_KEY"]}"'}
    cluster.start(
        *pod.container("gateway", {"/data": tmp_path}, login),
        "rclone",
        "serve",
        "s3",
        "--addr=127.0.0.1:9001",
        "/data",
    )
    cluster.name(f"{name.partition('/')[2]}.rackwright-system.svc", pod.address)
    job = cluster.pod()

    def read(options, **env):
        script = f"rclone --retries=1 --low-level-retries=1 --s3-env-auth --s3-provider=Minio --s3-endpoint=$AWS_ENDPOINT_URL {options} cat :s3:$S3_BUCKET/file"
        return cluster.run(
            *job.container("main", {"/rackwright": scripts(site, job)}, access | env),
            "sh",
            "-c",
            script,
        )

    assert eventually(lambda: read("--ca-cert=$AWS_CA_BUNDLE").stdout == "kept"), read(
        "--ca-cert=$AWS_CA_BUNDLE"
    ).stderr
    assert "403" in read("--ca-cert=$AWS_CA_BUNDLE", AWS_SECRET_ACCESS_KEY="x").stderr
    assert "unknown authority" in read("", AWS_CA_BUNDLE="").stderr


def scripts(site, pod):
    """What a tenant's pods have at /rackwright."""
    folder = pod.folder / "scripts"
    folder.mkdir(exist_ok=True)
    for name, text in site.stack["ConfigMap", "vision/rackwright"]["data"].items():
        (folder / name).write_text(text)
        (folder / name).chmod(0o555)
    return folder


class Node:
    """containerd, with the files that its role writes."""

    def __init__(self, site):
        self._site, self._pod, self._pulls = site, site.cluster.pod(), 0
        self.root, self._enter = self._pod.root("host"), self._pod.container("host")
        self.routes = {name: asdict(route) for name, route in pull_routes(site.plan, NODE).items()}
        (self.root / "etc/containerd").mkdir()
        (self.root / "etc/containerd/config.toml").write_text(
            'version = 2\ndisabled_plugins = ["io.containerd.grpc.v1.cri"]\n'
        )
        site.cluster.start(*self._enter, "containerd", "--log-level=error")
        assert eventually((self.root / "run/containerd/containerd.sock").exists, 120)

    def write(self, registry, text):
        (folder := self.root / "etc/containerd/certs.d" / registry).mkdir(
            parents=True, exist_ok=True
        )
        (folder / "hosts.toml").write_text(text)

    def bring_up(self, trust):
        """Returns the plain URLs that it keeps."""
        script = (
            "import json, pathlib, runpy, sys; module = runpy.run_path(sys.argv[1]); routes, trust = json.load(sys.stdin); root = pathlib.Path(sys.argv[2]);"
            "module['resolve_locally'](routes, False, root / 'etc/hosts'); print(json.dumps(module['still_plain'](routes, trust, root / 'etc/containerd/certs.d')))"
        )
        module, given = (
            assets.locate("playbooks/library/image_sources.py"),
            json.dumps([self.routes, trust.read_text()]),
        )
        plain = json.loads(
            succeeded(
                self._site.cluster.run(sys.executable, "-c", script, module, self.root, input=given)
            )
        )
        jinja = Environment(trim_blocks=True)
        jinja.filters["to_json"] = json.dumps
        template = jinja.from_string(
            assets.locate("roles/containerd/templates/hosts.toml.j2").read_text()
        )
        shutil.copy(trust, self.root / "etc/containerd/fleet-ca.crt")
        for registry, route in self.routes.items():
            self.write(
                registry, template.render(route=route, plain=plain.get(registry), mirror=None)
            )
        return plain

    def pull(self, image, login=None):
        self._pulls += 1  # a namespace of its own has nothing yet
        fetch = (
            "content",
            "fetch",
            "--hosts-dir=/etc/containerd/certs.d",
            *([f"--user={login}"] if login else []),
        )
        return self._site.cluster.run(
            *self._enter, "ctr", f"--namespace=n{self._pulls}", *fetch, image
        )


@pytest.fixture(scope="module")
def caches(site, tmp_path_factory):
    """The origin with one image, the fleet's cache and the cluster's."""
    cluster, origin, work = site.cluster, site.cluster.pod(), tmp_path_factory.mktemp("origin")
    (work / "config.yml").write_text(
        "{version: 0.1, log: {level: warn}, storage: {filesystem: {rootdirectory: /work}}, http: {addr: ':5000'}}"
    )
    inside = origin.container("main", {"/work": work})
    cluster.start(*inside, "registry", "serve", "/work/config.yml")
    cluster.name("origin.example.com", origin.address)
    cluster.until_listening(origin.address, 5000)
    for name in ("base", "other"):
        push = f"echo {name} >/tmp/{name}; tar -cf /tmp/layer.tar -C /tmp {name}; crane append --oci-empty-base -f /tmp/layer.tar -t localhost:5000/{name}:1"
        succeeded(cluster.run(*inside, "sh", "-ec", push))
    (port,) = site.central["Service", "rackwright-central/image-gateway"]["spec"]["ports"]
    name = CACHE.format(port["port"])
    far = cluster.deploy(site.central, f"rackwright-central/{name}")
    cluster.until_listening(far.address, 5000)
    cluster.forward(vip(site.plan, "image-gateway"), port["port"], far, 5000)
    near = cluster.deploy(site.stack, f"rackwright-system/{name}")
    cluster.until_listening(near.address, 5000)
    cluster.forward(NODE, port["port"], near, 5000)
    cluster.name(f"{name}.rackwright-system.svc", near.address)
    return SimpleNamespace(pods=(near, far), host=f"{name}.rackwright-system.svc:5000")


def test_containerd_pulls_through_both_caches_if_it_can_verify_them(site, caches):
    node = Node(site)
    node.bring_up(site.theirs)
    assert node.pull(f"{ORIGIN}/other:1").returncode
    assert not [path for pod in caches.pods for path in pod.volumes["data"].rglob("other")]
    assert node.bring_up(site.ours) == {}
    succeeded(node.pull(f"{ORIGIN}/other:1"))
    assert eventually(
        lambda: all(list(pod.volumes["data"].rglob("other/_layers")) for pod in caches.pods)
    )
    assert [curl(site, f"http://{pod.address}:5000/v2/", site.ours) for pod in caches.pods] == [
        400,
        400,
    ]


def start_registry(site, data, **options):
    pod = site.cluster.deploy(site.stack, "rackwright-images/registry", data=data, **options)
    site.cluster.until_listening(pod.address, 5000)
    site.cluster.forward(NODE, 30015, pod, 5000)
    site.cluster.name("registry.rackwright-images.svc", pod.address)
    return pod


def save(site, tenant, base, trust=None):
    """The real script, in a root that has gained one file."""
    pod = site.cluster.pod()
    tools, login, own = pod.folder / "tools", pod.folder / "login", scripts(site, pod)
    tools.mkdir()
    login.mkdir()
    shutil.copy(debian_program("busybox", "busybox-static", print), tools)
    (tools / "crane").symlink_to(site.cluster.programs["crane"])
    (login / "config.json").write_text(secret(site, f"{tenant}/saved-images")[".dockerconfigjson"])
    if trust:
        shutil.copy(trust, own / "ca.crt")
    inside = pod.container(
        "main",
        {"/rackwright": own, "/rackwright-tools": tools, "/run/rackwright-registry": login},
        {"HOME": "/opt"},  # in the root, as a machine of 0.1 may have it
        own_root=True,
    )
    script = f"/rackwright/save --list >/rackwright-tools/before; echo new >/opt/new; /rackwright/save {base} registry.rackwright-images.svc:5000/vision/env:v2"
    return site.cluster.run(*inside, "sh", "-ec", script)


def login_of(site, tenant):
    auths = json.loads(secret(site, f"{tenant}/saved-images")[".dockerconfigjson"])["auths"]
    return base64.b64decode(auths[SAVED_HOST]["auth"]).decode()


def test_a_saved_image_is_pushed_and_pulled_by_its_owner_also_through_an_upgrade(
    site, caches, tmp_path
):
    pod, base, image = (
        start_registry(site, tmp_path),
        f"{caches.host}/base:1",
        f"{SAVED_HOST}/vision/env:v2",
    )
    assert "unknown authority" in save(site, "vision", base, site.theirs).stderr
    assert "403" in save(site, "speech", base).stderr
    succeeded(save(site, "vision", base))

    # The registry and a node as 0.1 left them.
    old = start_registry(site, tmp_path, edit=lambda text: text.replace(" ssl;", ";"))
    node, plain, owner = Node(site), f"http://{NODE}:30015", login_of(site, "vision")
    node.write(
        SAVED_HOST, f'server = "{plain}"\n[host."{plain}"]\n  capabilities = ["pull", "resolve"]\n'
    )
    assert eventually(lambda: not node.pull(image, owner).returncode)
    assert node.bring_up(site.ours) == node.bring_up(site.ours) == {SAVED_HOST: plain}
    succeeded(node.pull(image, owner))
    site.cluster.forward(NODE, 30015, pod, 5000)  # the stack's update
    succeeded(node.pull(image, owner))
    assert node.bring_up(site.ours) == {}
    succeeded(node.pull(image, owner))
    assert "403" in node.pull(image, login_of(site, "speech")).stderr

    site.cluster.forward(NODE, 30015, old, 5000)  # no later server can talk it back into plain HTTP
    assert node.bring_up(site.ours) == {}
    assert "HTTP response to HTTPS client" in node.pull(image, owner).stderr


def test_prometheus_reads_an_agent_and_a_stranger_cannot(site, tmp_path, rackwright):
    cluster, issued = site.cluster, site.store.open().issue("node", [NODE])
    (tmp_path / "server.pem").write_text(issued.key + issued.chain)
    shutil.copy(site.ours, tmp_path / "ca.crt")
    cluster.run("ip", "address", "add", NODE, "dev", "lo")
    (port,) = site.stack["Service", "monitoring/rackwright-agents"]["spec"]["ports"]
    agent = (
        f"import pathlib, sys; sys.path[:0] = {sys.path!r}; from rackwright.agent.health import reporting as r;"
        f"r.serve('{NODE}', r.METRICS_PORT, pathlib.Path('{tmp_path}'), lambda: r.metrics([], {{}}, {{}}, 0, False))"
    )
    cluster.start(sys.executable, "-c", agent)
    cluster.until_listening(NODE, port["port"])

    def file(reference):
        path = tmp_path / f"mounted-{reference['key']}"
        path.write_text(secret(site, f"monitoring/{reference['name']}")[reference["key"]])
        return str(path)

    (endpoint,) = site.stack["ServiceMonitor", "monitoring/rackwright-agents"]["spec"]["endpoints"]
    tls, target = endpoint["tlsConfig"], f"{NODE}:{port['port']}"
    files = {
        "ca_file": tls["ca"]["secret"],
        "cert_file": tls["cert"]["secret"],
        "key_file": tls["keySecret"],
    }
    job = {
        "job_name": "agents",
        "scheme": endpoint["scheme"],
        "static_configs": [{"targets": [target]}],
        "tls_config": {k: file(v) for k, v in files.items()},
    }
    now, day = datetime.now(UTC), timedelta(days=1)
    rules = [rule for days in (91, 89, 13) for rule in expiry_rules(f"d{days}", now + days * day)]
    (declared,) = site.stack["PrometheusRule", "monitoring/certificates-a"]["spec"]["groups"]
    (tmp_path / "rules").write_text(
        json.dumps({"groups": [declared, {"name": "sooner", "rules": rules}]})
    )
    config = {
        "global": {"scrape_interval": "3s", "evaluation_interval": "3s"},
        "rule_files": ["rules"],
        "scrape_configs": [job],
    }
    (tmp_path / "config").write_text(json.dumps(config))
    prometheus = debian_program("prometheus", "prometheus", print)
    cluster.start(
        prometheus,
        f"--config.file={tmp_path}/config",
        f"--storage.tsdb.path={tmp_path}/data",
        "--web.listen-address=127.0.0.1:9090",
    )

    def query(text):
        answer = cluster.run("curl", "-sf", f"127.0.0.1:9090/api/v1/query?query={text}").stdout
        return [found["metric"] for found in json.loads(answer)["data"]["result"]] if answer else []

    assert eventually(lambda: query("rackwright_node_healthy") and query("ALERTS"), 120), query(
        "up"
    )
    assert {(a["stack"], a["severity"]) for a in query("ALERTS")} == {
        ("d89", "warning"),
        ("d13", "warning"),
        ("d13", "critical"),
    }

    url, other = f"https://{target}/metrics", site.stranger.issue("prometheus")
    (tmp_path / "stranger.pem").write_text(other.key + other.chain)
    for options in ((), ("--cert", tmp_path / "stranger.pem"), ("--cert", tmp_path / "server.pem")):
        assert curl(site, url, site.ours, *options) in HUNG_UP
    assert curl(site, f"http://{target}/metrics", site.ours) in HUNG_UP
    rackwright("authority", "issue", site.ours.parent, "--out=reader.pem")
    assert curl(site, url, site.ours, "--cert", tmp_path / "reader.pem") == 200
