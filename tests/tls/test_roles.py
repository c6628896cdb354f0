"""What roles get from the authority, through the real Ansible. Nothing here connects to a node."""

import base64
import json
import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import yaml
from cryptography import x509
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from rackwright.core import assets
from rackwright.plan.platform.images import NODE_HOST, SAVED_HOST
from rackwright.project import Project

from support import CONTROL, cluster, fleet, gpus


def play(spec, tasks, *options):
    book = spec.with_name("play.yml")
    book.write_text(json.dumps([{"hosts": "a-gpu-001", "gather_facts": False, "tasks": tasks}]))
    return subprocess.run(
        [Path(sys.executable).with_name("ansible-playbook"), "-i", spec, book, *options],
        env=os.environ | {"ANSIBLE_CONFIG": str(assets.locate("playbooks/ansible.cfg"))},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=True,
    ).stdout


def test_a_role_gets_the_bundle_and_a_certificate_and_check_mode_stores_no_authority(spec):
    project = Project(spec(fleet(cluster({"control": CONTROL, "gpu": gpus(1)}))))
    planned = project.lock().spec.fleet
    values = "lookup('fleet_tls')", "lookup('fleet_tls', 'agent', hosts=['10.0.0.1']).chain"
    tasks = [{"debug": {"msg": f"{{{{ {value} }}}}"}} for value in values]
    assert play(project.spec_path, tasks, "--check").count("BEGIN CERTIFICATE") == 2
    assert not (project.folder / "fleet-ca.crt").exists()
    said, authority = play(project.spec_path, tasks), project.authority(planned)
    assert json.dumps(authority.trust) in said
    assert json.dumps(authority.issue("agent", ["10.0.0.1"], cluster="a").chain) in said


def test_containerd_is_given_the_bundle_and_asks_dragonfly_for_no_tag(spec):
    project = Project(spec(fleet(cluster({"control": CONTROL, "gpu": gpus(1)}, tenants={"t": {}}))))
    plan, role = project.lock(), assets.locate("roles/containerd")
    for folder in ("templates", "files"):
        (project.folder / folder).symlink_to(role / folder)
    tasks = [
        {"include_vars": str(role / "defaults/main.yml")},
        {
            "debug": {"msg": "<{{ lookup('template', 'files.json.j2') | b64encode }}>"},
            "vars": {"containerd_sources": {"plain": {}}},
        },
    ]
    files = json.loads(base64.b64decode(re.findall(r'"<(.*)>"', play(project.spec_path, tasks))[0]))
    saved, cached = (
        tomllib.loads(files[f"/etc/containerd/certs.d/{name}/hosts.toml"])
        for name in (SAVED_HOST, "docker.io")
    )
    assert files[saved["ca"]] == project.authority(plan.spec.fleet).trust
    assert [
        url for url in (saved["server"], *saved["host"]) if not url.startswith("https://")
    ] == []
    resolving = {
        url: own for url, own in cached["host"].items() if "resolve" in own["capabilities"]
    }
    assert {url: own["ca"] for url, own in resolving.items()} == {
        f"https://{NODE_HOST}:30000": saved["ca"]
    }
    assert len(cached["host"]) == 2


def test_the_agents_certificate_names_the_address_that_it_listens_on(spec):
    project = Project(spec(fleet(cluster({"control": CONTROL, "gpu": gpus(1)}, health={}))))
    node, role = project.lock().clusters["a"].nodes[-1], assets.locate("roles/health_agent")
    (task,) = (t for t in yaml.safe_load((role / "tasks/main.yml").read_text()) if t.get("no_log"))
    given = {"debug": {"msg": task["ansible.builtin.copy"]["content"]}, "vars": task["vars"]}
    said = play(project.spec_path, [{"include_vars": str(role / "defaults/main.yml")}, given])
    text = json.loads(re.findall(r'"msg": (".*")', said)[0]).encode()
    certificate = x509.load_pem_x509_certificate(text)
    names = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    assert [str(name.value) for name in names] == [node.name, node.ip]
    assert load_pem_private_key(text, None).public_key() == certificate.public_key()
