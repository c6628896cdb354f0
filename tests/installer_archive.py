"""A site's own mirror of a part of Debian, for an installer that has no route out.

apt fetches each package and checks it against Debian's signatures. The mirror's index lists only
these, which saves the emulated machine many minutes, so the site signs it with a key of its own.
"""

import hashlib
import re
import shutil
import tempfile
from email.utils import formatdate
from urllib.parse import unquote

from rackwright.core.files import write_atomic
from rackwright.lab.images.recipes import SUITE, cache_name
from rackwright.runners.tools.cache import cached, run
from rackwright.runners.tools.debian import debian_mirror, private_apt

RELEASE = "trixie"
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
COMPONENTS = ("main", "contrib", "non-free-firmware")
KERNEL = "linux-image-amd64"  # the smaller cloud kernel has no IPMI driver
BASE = "?essential ?priority(required) ?priority(important)"
INSTALLED_BY_DEBIAN = (
    f"{KERNEL} initramfs-tools busybox zstd locales console-setup pciutils usbutils eject "
    "laptop-detect installation-report dosfstools mdadm os-prober qemu-guest-agent "
    "amd64-microcode intel-microcode"
)
BOOT_LOADERS = ("grub-pc", "grub-efi-amd64 shim-signed")


def release_apt(folder, kind="deb"):
    """An apt-get for a machine of that release with nothing installed."""
    (folder / "none").mkdir(parents=True)
    (folder / "status").touch()
    (folder / "sources.list").write_text(
        f"{kind} [signed-by={KEYRING}] {debian_mirror(SUITE)} {RELEASE} {' '.join(COMPONENTS)}\n"
    )
    apt = private_apt(
        folder,
        folder / "status",
        Dir__Etc__SourceList=folder / "sources.list",
        Dir__Etc__SourceParts=folder / "none",
        Acquire__GzipIndexes="false",
    )
    run([*apt, "-oAcquire::IndexTargets::deb::DEP-11::DefaultEnabled=false", "update"])
    return apt


def archive(packages):
    """The base system, `packages`, and all that they depend on or recommend."""

    def build(folder):
        work, fetched = folder / "apt", {}
        apt = [*release_apt(work), "-oAPT::Install-Recommends=true"]
        wanted = [BASE, *(f"{INSTALLED_BY_DEBIAN} {loader}" for loader in BOOT_LOADERS), *packages]
        for names in wanted:  # one at a time, since some conflict
            for line in run([*apt, "install", "--print-uris", *names.split()]).splitlines():
                url, name = line.split()[:2]
                fetched["pool/" + unquote(url.strip("'")).partition("/pool/")[2]] = name
            run([*apt, "install", "--download-only", *names.split()])
        for path, name in fetched.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (work / "cache/archives" / name).rename(folder / path)
        for component in COMPONENTS:
            (index,) = work.glob(f"lists/*_{component}_binary-amd64_Packages")
            stanzas = index.read_text().strip().split("\n\n")
            kept = (s for s in stanzas if re.search(r"^Filename: (.*)", s, re.M)[1] in fetched)
            indexes = folder / "dists" / RELEASE / component / "binary-amd64"
            write_atomic(indexes / "Packages", "".join(f"{stanza}\n\n" for stanza in kept))
            write_atomic(indexes / "Release", "Architecture: amd64\n")
        shutil.rmtree(work)

    return cached(cache_name("archive", RELEASE, INSTALLED_BY_DEBIAN, packages), build)


def sign(folder, parts):
    """Writes the Release files for the indexes of `parts`, and returns a new key's public half."""
    lines = [
        *(f"Suite: {RELEASE}", f"Codename: {RELEASE}", f"Date: {formatdate(usegmt=True)}"),
        *("Architectures: amd64", f"Components: {' '.join(COMPONENTS)}", "SHA256:"),
    ]
    for suite in (part / "dists" / RELEASE for part in parts):
        for index in suite.rglob("Packages"):
            digest = hashlib.sha256(index.read_bytes()).hexdigest()
            lines.append(f" {digest} {index.stat().st_size} {index.relative_to(suite)}")
    release = folder / "dists" / RELEASE / "Release"
    write_atomic(release, "\n".join([*lines, ""]))
    with tempfile.TemporaryDirectory() as home:
        gpg = ["gpg", "--batch", f"--homedir={home}", "--passphrase="]
        try:
            run([*gpg, "--quick-generate-key", "Test mirror", "ed25519", "sign", "never"])
            run([*gpg, f"--output={release}.gpg", "--detach-sign", "--armor", release])
            run([*gpg, f"--output={release.with_name('InRelease')}", "--clearsign", release])
            run([*gpg, f"--output={folder}/key.gpg", "--export"])
        finally:
            run(["gpgconf", f"--homedir={home}", "--kill", "all"])
    return (folder / "key.gpg").read_bytes()
