"""Tenants' volumes can be used on a node: their folders, and the Ceph volumes that pods have."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator

from rackwright.agent.check import Comparison, check
from rackwright.agent.facts import Facts, Needs, UnreadableError
from rackwright.agent.parsers import settings
from rackwright.agent.state.node import NodeState
from rackwright.agent.state.storage import KernelMount
from rackwright.agent.unknown import Unknown, matching

_MOUNTS = "/proc/self/mountinfo"
# Not `test -w`: an NFS client goes on giving its first answer after an export has changed.
_FOLDERS = 'for folder; do if [ -d "$0/$folder" ]; then echo there; else echo missing; fi; done'
# One line for each volume, however many pods have it. An error counts if it is still mounted.
_CEPH = r"""
findmnt --raw --noheadings --output MAJ:MIN,FSTYPE,SOURCE,TARGET | sort -suk1,1 | {
while read -r _ type source target; do
    target=$(/usr/bin/printf %b "$target") source=${source%%[*}
    case $type:$source in
        ceph:*) said=$(ls -fd "$target/.rackwright-$$" 2>&1 | grep -v 'No such file') ;;
        *:/dev/rbd*) said=$(dd if="$source" count=8 iflag=direct status=none 2>&1 >/dev/null) ;;
        *) continue ;;
    esac
    if findmnt --noheadings --raw --output MAJ:MIN,FSTYPE,SOURCE | grep -qF " $type $source"; then
        printf '%s\t%s\n' "$source" "${said##*: }"
    fi
done; }
echo done
"""
_SHOWN = re.compile(r"hard|soft|softerr|nosuid|nodev|noexec|ro|(vers|nconnect|sec)=[^:]+")
"""The options of NFS that a server cannot change, and that the kernel shows as they were given."""


def _mounts(state: NodeState) -> tuple[KernelMount, ...]:
    return state.storage.mounts if state.storage else ()


def _folder_needs(state: NodeState) -> Needs | None:
    commands = {
        f"folders of {mount.path}": ["sh", "-c", _FOLDERS, mount.path, *mount.folders]
        for mount in _mounts(state)
        if mount.folders
    }
    return Needs(commands) if commands else None


@check("storage-folders", _folder_needs, "storage_clients")
def folders(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """Each volume that is a plain folder is there."""
    for mount in (mount for mount in _mounts(state) if mount.folders):
        answers = facts.output(f"folders of {mount.path}").split()
        for folder, word in zip(mount.folders, answers, strict=True):
            yield f"{mount.path}/{folder}", "there", matching("there|missing", word)


def _export_needs(state: NodeState) -> Needs | None:
    return Needs(files=[_MOUNTS]) if any(m.type == "nfs" for m in _mounts(state)) else None


@check("storage-export", _export_needs)
def export(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """What is mounted of an NFS server is the spec's export, with the spec's options."""
    table = settings.mount_table(facts.required(_MOUNTS))
    sources, types = settings.mounts(table), settings.mount_types(table)
    options = settings.mount_options(table)
    for mount in _mounts(state):
        if mount.type != "nfs" or types.get(mount.path) not in ("nfs", "nfs4"):
            continue  # storage-mount reports it
        yield f"{mount.path}'s export", mount.source, posixpath.normpath(sources[mount.path])
        wanted = filter(_SHOWN.fullmatch, ("nosuid", "nodev", *mount.options))
        lacking = [option for option in wanted if not _has(options[mount.path], option)]
        actual = f"without {', '.join(lacking)}" if lacking else "as in the spec"
        yield f"{mount.path}'s options", "as in the spec", actual


def _has(options: set[str], option: str) -> bool:
    """Return whether a mount's options include this one.

    `vers=4` leaves the minor version to the server, and one connection is not shown.
    """
    return option in {*options, "nconnect=1"} or any(o.startswith(f"{option}.") for o in options)


def _ceph_needs(state: NodeState) -> Needs | None:
    has_ceph = state.storage and {"ceph", "rbd"}.intersection(state.storage.modules)
    return Needs({"Ceph volumes": ["sh", "-c", _CEPH]}) if has_ceph else None


@check("storage-ceph", _ceph_needs)
def ceph(state: NodeState, facts: Facts) -> Iterator[Comparison]:
    """Each Ceph volume that is mounted on the node answers within 30 s. One whose client Ceph has
    evicted never does again, and the node's new pods get the same mount.
    """
    *lines, last = facts.output("Ceph volumes").splitlines() or [""]
    if last != "done":
        raise UnreadableError(f"Ceph volumes: the list is not whole: {Unknown(last)}")
    for line in lines:
        source, error = line.split("\t")
        yield f"Ceph volume {source.rpartition(':')[2]}", "an answer", error or "an answer"
