"""The RHEL family's package handling, with dnf 4.14 as RHEL 9 has it, on packages made here."""

import json
import os
import subprocess
import sys
from pathlib import Path

from rackwright.core import assets
from rackwright.lab.images.recipes import bootstrap, cache_name
from rackwright.runners.tools.cache import cached

PACKAGES = "python3,dnf,dnf-plugins-core,rpm,createrepo-c"
SETUP = r"""
rm /usr/bin/apt-get
mkdir -p /repo /etc/yum.repos.d /etc/dnf/plugins /etc/dnf/vars
echo 9 >/etc/dnf/vars/releasever
printf '[main]\nreleasever=9\n' >/etc/dnf/dnf.conf
touch /etc/dnf/plugins/versionlock.list
build() {
    printf 'Name: %s\nVersion: %s\nRelease: 1.el9\nEpoch: 3\nSummary: x\nLicense: x\nBuildArch: noarch\n%s\n%%description\n%%files\n' "$@" >/tmp/spec
    rpmbuild --quiet -bb --define '_rpmdir /repo' /tmp/spec
}
for version in 580.95.05 580.178.04; do
    build libnvidia-ml $version ""
    build nvidia-open $version "Requires: libnvidia-ml = 3:$version"
done
build kernel-devel 5.14.0 ""
createrepo_c -q /repo
printf '#!/bin/sh\nexec /usr/bin/dnf --releasever=9 "$@"\n' >/usr/local/bin/dnf
chmod +x /usr/local/bin/dnf
"""
PLAY = """
- hosts: localhost
  gather_facts: false
  vars:
    ansible_facts: {distribution: Rocky, distribution_version: "9.6", os_family: RedHat, architecture: x86_64, kernel: x}
    base_apt: false
    base_repositories: {local: {url: "file:///repo", key: null, trusted: true}}
  tasks:
    - managed_files:
        owner: sources
        files: "{{ lookup('template', 'sources.json.j2') | from_json }}"
    - pinned_packages: {names: [kernel-devel-5.14.0-1.el9.noarch]}
      loop: [first, again]
      register: headers
    - pinned_packages: {names: [nvidia-open], version: "{{ item }}", family: nvidia}
      loop: [580.178.04, 580.178.04, 580.95.05, 580.95.05]
      register: driver
    - shell: dnf -qy upgrade; rpm -q nvidia-open libnvidia-ml && ({{ driver.results[-1].watch[0] }}) >/dev/null
      register: left
    - copy:
        content: "{{ [headers.results | map(attribute='changed'), driver.results | map(attribute='changed'), left.stdout_lines] | to_json }}"
        dest: WORK/result
"""


def test_a_version_is_installed_held_and_changed(tmp_path):
    def build(folder):
        bootstrap(folder / "root", "apt", PACKAGES, print)

    image = cached(cache_name("dnf", PACKAGES), build) / "root"
    # Ansible runs out here. Its "interpreter" is Python inside a throw-away copy of the image.
    root = tmp_path / "root"
    subprocess.run(["cp", "-a", image, root], check=True)
    (tmp_path / "python").write_text(
        f'#!/bin/sh\nHOME=/root exec chroot {root} /usr/bin/python3 "$@"\n'
    )
    (tmp_path / "python").chmod(0o755)
    (tmp_path / "templates").symlink_to(assets.locate("roles/base/templates"))
    play = PLAY.replace("WORK", str(tmp_path))
    (tmp_path / "play.yml").write_text(
        play.replace(
            "    - copy:",
            f"    - vars: {{ansible_python_interpreter: {sys.executable}}}\n      copy:",
        )
    )
    subprocess.run(["unshare", "--net", "chroot", root, "sh", "-ec", SETUP], check=True)
    done = subprocess.run(
        [
            "unshare",
            "--net",
            Path(sys.executable).with_name("ansible-playbook"),
            "-ilocalhost,",
            "-clocal",
            tmp_path / "play.yml",
        ],
        env=os.environ
        | {
            "ANSIBLE_CONFIG": str(assets.locate("playbooks/ansible.cfg")),
            "ANSIBLE_PYTHON_INTERPRETER": str(tmp_path / "python"),
            "ANSIBLE_INVENTORY_ENABLED": "host_list",
            "ANSIBLE_PIPELINING": "1",
        },
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert json.loads((tmp_path / "result").read_text()) == [
        [True, False],
        [True, False, True, False],
        ["nvidia-open-580.95.05-1.el9.noarch", "libnvidia-ml-580.95.05-1.el9.noarch"],
    ]
