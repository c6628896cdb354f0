"""Debian's real NVIDIA packages: installed by the role, built by DKMS, held and upgraded.

No module is loaded, since there is no GPU and the kernel is the host's.
"""

import os
import re
import shutil

import pytest

from rackwright.core.availability import numbers
from rackwright.core.systems import system_of
from rackwright.lab.images.debs import add_archive, write_index
from rackwright.lab.images.recipes import SUITE, cache_name
from rackwright.lab.images.roots import machine_root
from rackwright.plan.vendors.nvidia import nvidia_packages
from rackwright.render.software.repositories import vendor_repositories
from rackwright.runners.tools.cache import cached, run
from rackwright.runners.tools.debian import debian_mirror, download, private_apt

SERVER = "v100-sxm2-8x"  # it takes the proprietary modules, of which Debian has the newest


def fetch(folder):
    """The two newest drivers and the newest headers, from the sources that a node would get."""
    root, work = machine_root("node", print), folder / "apt"
    system = system_of("Debian", "12", "x86_64", "")
    lines = []
    for source in vendor_repositories(system, {"debian": ""}, None).values():
        suite = source["suite"].split()[0]
        lines.append(f"deb {debian_mirror(suite) or source['url']} {source['suite']} main\n")
    work.mkdir()
    (work / "sources.list").write_text("".join(lines))
    apt = private_apt(
        work,
        root / "var/lib/dpkg/status",
        Dir__Etc__SourceList=work / "sources.list",
        Dir__Etc__SourceParts=os.devnull,
        Dir__Etc__TrustedParts=root / "etc/apt/trusted.gpg.d",
        Dir__Etc__Preferences=work / "preferences",
    )
    run([*apt, "update"])
    ask = ["apt-cache", *(word for word in apt if word.startswith("-o"))]
    kernel = re.search(r"linux-headers-(\d\S+)", run([*ask, "depends", "linux-headers-amd64"]))[1]
    listed = re.findall(r"\| +([\d.]+)-", run([*ask, "madison", "nvidia-kernel-dkms"]))
    versions = sorted(set(listed), key=numbers)[-2:]
    for version in versions:
        (work / "preferences").write_text(
            f"Package: /./\nPin: version {version}-*\nPin-Priority: 999"
        )
        system = system_of("Debian", "12", "x86_64", kernel)
        wanted = nvidia_packages(system, version, False, source="debian")
        archives = download(apt, work, [*wanted.first, *wanted.pinned, *wanted.later])
    for archive in archives:
        add_archive(archive, folder / "debian")
    shutil.rmtree(work)
    write_index(folder / "debian")
    (folder / "versions").write_text(" ".join([kernel, *versions]))


@pytest.fixture(scope="module")
def archive():
    recipe = nvidia_packages(system_of("Debian", "12", "x86_64", ""), "535", False, source="debian")
    return cached(
        cache_name("debian-nvidia", SUITE, recipe, machine_root("node", print).parent.name), fetch
    )


def test_the_module_is_built_held_and_upgraded(new_node, archive):
    kernel, *versions = (archive / "versions").read_text().split()
    node = new_node(machine_root("node", print), kernel, debian=archive / "debian")
    # DKMS builds for the kernel that uname names.
    node.shell("dpkg-divert --quiet --rename --add /bin/uname")
    node.write(
        "/usr/bin/uname", f'#!/bin/sh\nuname.distrib "$@" | sed "s/$(uname.distrib -r)/{kernel}/"\n'
    )

    def install(version):
        return node.driver("install", SERVER, source="debian", driver=version)

    def require(version):
        assert (
            node.shell("dkms status") == f"nvidia-current/{version}, {kernel}, x86_64: installed\n"
        )
        module = f"modinfo -k {kernel} nvidia-current -F"
        assert node.shell(f"{module} version") == f"{version}\n"
        assert node.shell(f"{module} vermagic").split()[0] == kernel
        found = node.packages("^(nvidia-(smi|kernel-dkms)|libcuda1|libnvidia-|firmware-nvidia)")
        assert {"libnvidia-ml1", "libnvidia-ptxjitcompiler1"} < found.keys()
        assert {(state, full.partition("-")[0]) for state, full in found.values()} == {
            ("hi", version)
        }
        # What the role goes on to load and run, and what the check gpu-cuda opens.
        plan = node.shell(f"modprobe --set-version {kernel} --show-depends nvidia")
        assert "nvidia-current" in plan
        node.shell("test -x /usr/bin/nvidia-smi -a -x /usr/bin/nvidia-modprobe")
        node.shell("test -x /usr/bin/nvidia-persistenced")
        opened = "import ctypes; ctypes.CDLL('libcuda.so.1'); print(open('/proc/self/maps').read())"
        assert f"libcuda.so.{version}" in node.shell(f'python3 -c "{opened}"')

    install(versions[0])
    require(versions[0])
    assert "changed=0" in install(versions[0])

    # Without the pin, so that the holds alone are judged.
    node.shell("apt-get -qy -oDir::Etc::PreferencesParts=/nonexistent dist-upgrade")
    require(versions[0])

    if len(versions) == 1:
        pytest.skip(
            f"installed and held, but Debian has only {versions[0]} today: nothing to upgrade to"
        )
    node.driver("fetch", SERVER, source="debian", driver=versions[1])
    install(versions[1])
    require(versions[1])
