"""Holds and upgrades with dnf 4.14, as RHEL 9 has it, on packages made here."""

from rackwright.lab.images.recipes import bootstrap, cache_name
from rackwright.plan.nodes.state import as_data, node_state
from rackwright.runners.tools.cache import cached

from support import CONTROL, planned
from system_support import Root

PACKAGES = "python3,dnf,dnf-plugins-core,rpm,createrepo-c"
SETUP = r"""
rm /usr/bin/apt-get
mkdir -p /repo /etc/yum.repos.d /etc/dnf/plugins
touch /etc/dnf/plugins/versionlock.list
printf '[main]\nenabled=0\n' >/etc/dnf/plugins/local.conf
printf '#!/bin/sh\nexec /usr/bin/dnf --releasever=9 "$@"\n' >/usr/local/bin/dnf
chmod +x /usr/local/bin/dnf
"""
PUBLISH = r"""
for name in kernel-core containerd.io nvidia-open other; do
    printf 'Name: %s\nVersion: %s\nRelease: 1\nSummary: x\nLicense: x\nBuildArch: noarch\n%%description\n%%files\n' $name $version >/tmp/spec
    rpmbuild --quiet -bb --define '_rpmdir /repo' /tmp/spec
done
createrepo_c -q /repo
"""
NAMES = "kernel-core containerd.io nvidia-open other"


def test_the_kernel_and_containerd_change_only_in_an_upgrade_that_is_asked_for(tmp_path):
    def build(folder):
        bootstrap(folder / "root", "apt", PACKAGES, print)

    def play(*tasks):
        local = {"local": {"url": "file:///repo", "key": None, "trusted": True}}
        said = root.play(
            list(tasks), rackwright_node=as_data(state), base_apt=False, base_repositories=local
        )
        assert "failed=0" in said, said
        return said

    def newest():
        script = f"for n in {NAMES}; do rpm -q --qf '%{{VERSION}}\\n' $n | sort | tail -1; done"
        return root.shell(script).split()

    root = Root(tmp_path, cached(cache_name("dnf", PACKAGES), build) / "root")
    plan = planned({"control": CONTROL}, None)
    state = node_state(plan, plan.nodes[0])
    checks = ("kernel-hold", "runtime-hold", "unattended-upgrades", "apt-sources")
    root.shell(f"{SETUP}\nversion=1\n{PUBLISH}")
    play({"include_role": {"name": "base", "tasks_from": "sources"}})
    root.shell(f"dnf -qy install {NAMES}; dnf -qy versionlock add nvidia-open")
    assert {check for check, _ in root.faults(state, *checks)} == {"kernel-hold", "runtime-hold"}

    holds = [
        {"system_updates": {"hold": f"{{{{ ansible_facts | rackwright_held('{what}') }}}}"}}
        for what in ("kernel", "runtime")
    ]
    due = [{"system_updates": {"action": "look"}, "register": "r"}, {"debug": {"var": "r.due"}}]
    assert '"r.due": false' in play(*holds, *due)
    root.shell(f"version=2\n{PUBLISH}\ndnf -qy upgrade --refresh")
    assert newest() == ["1", "1", "1", "2"]
    assert '"r.due": true' in play(*due, {"system_updates": {"action": "upgrade"}})
    assert newest() == ["2", "2", "1", "2"]
    assert not root.faults(state, *checks)
