"""A site's own container runtime, which the containerd role would remove or take over."""

from collections.abc import Iterator

from rackwright.agent.facts import Facts, Needs, UnreadableError

# The package manager's name, and then the installed packages that may matter.
_PACKAGES = r"""
if command -v apt-get >/dev/null; then
    echo apt
    all=$(dpkg-query -Wf '${db:Status-Status} ${Package}\n')
    all=$(echo "$all" | sed '/^not-installed /d; /^config-files /d; s/^[^ ]* //')
else
    echo dnf
    all=$(rpm -qa --qf '%{NAME}\n')
fi
echo "$all" | grep -E '^(containerd|docker|moby|runc)' || :
"""
_CONFIGURED = "/var/lib/rackwright/files/containerd.json"
NEEDS = Needs({"runtimes": ["sh", "-ec", _PACKAGES]}, links=[_CONFIGURED])

_ENGINES = {"docker-ce", "docker-ee", "docker.io", "moby-engine"}
"""Docker Engine runs on the node's containerd, whose settings and restarts become the role's."""
_RIVALS = {
    "apt": {"containerd.io", "moby-containerd", "moby-runc"},
    "dnf": {"containerd", "runc", "moby-containerd", "moby-runc"},
}
"""What conflicts with the role's packages: containerd and runc for apt, containerd.io for dnf."""
_OURS = {"apt": {"containerd", "runc"}, "dnf": {"containerd.io"}}
_REMOVE = {"apt": "apt-get remove", "dnf": "dnf remove --noautoremove"}


def obstacles(facts: Facts) -> Iterator[str]:
    """Yield why the containerd role must not run, with the command that removes the rival."""
    try:
        manager, *names = facts.output("runtimes").split() or [""]
        if manager not in _RIVALS:
            raise UnreadableError("the output is in an unknown form")
    except UnreadableError as error:
        yield f"its container runtimes cannot be listed ({error})"
        return
    installed = set(names)
    if facts.targets(_CONFIGURED) and _OURS[manager] <= installed:
        return  # the role has nothing left to install or to take over
    engines, rivals = sorted(installed & _ENGINES), sorted(installed & _RIVALS[manager])
    if not (conflicts := engines + rivals):
        return
    harm = "remove" if rivals else "take over the containerd of"
    remove = f"{_REMOVE[manager]} {' '.join(conflicts)}"
    if manager == "dnf" and "runc" in rivals:  # Podman would go too, if it had no other runtime
        remove = f"dnf install crun && {remove}"
    yield (
        f"bring-up installs its own containerd, which would {harm} {', '.join(conflicts)}. "
        f"Stop or move the containers that need {'them' if conflicts[1:] else 'it'}, "
        f"and run '{remove}'"
    )
