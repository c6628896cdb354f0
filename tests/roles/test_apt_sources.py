"""Our sources beside a site's, judged by the real apt in a root of its own."""

import os
import shutil
import subprocess

import pytest

from rackwright.core.systems import SYSTEMS
from rackwright.lab.hardware.description import description
from rackwright.render.software.repositories import vendor_repositories

from system_support import library

pytestmark = pytest.mark.skipif(not shutil.which("apt-get"), reason="apt is not installed")

apt_sources = library("apt_sources")
VENDORS = {"nvidia": "580", "doca": "3.2.2", "amdgpu": "6.4", "rocm": "6.4", "kubernetes": "1.34.3"}
OURS = vendor_repositories(SYSTEMS["ubuntu-24.04"], VENDORS, None)
EMBEDDED = "\n -----BEGIN PGP PUBLIC KEY BLOCK-----\n .\n AAAA\n -----END PGP PUBLIC KEY BLOCK-----"
LIST, SOURCES = "/etc/apt/sources.list.d/site.list", "/etc/apt/sources.list.d/site.sources"


@pytest.fixture
def apt(tmp_path, monkeypatch):
    """Writes the site's files and ours. Returns ours, and the indexes that apt would fetch."""
    monkeypatch.setattr(apt_sources, "APT", tmp_path / "etc/apt")
    (tmp_path / "etc/apt/sources.list.d").mkdir(parents=True)
    (tmp_path / "etc/apt/apt.conf.d").mkdir()
    (tmp_path / "apt.conf").write_text(f'Dir "{tmp_path}";\nAPT::Architecture "amd64";\n')

    def run(site, ours=OURS):
        for path, text in site.items():
            (tmp_path / path[1:]).write_text(text)
        files = apt_sources.compose(ours, "amd64")
        (tmp_path / apt_sources.OURS[1:]).write_text(files[apt_sources.OURS])
        assert apt_sources.compose(ours, "amd64") == files
        done = subprocess.run(
            ["apt-get", "indextargets", "--no-release-info", "--format=$(URI)"],
            env=os.environ | {"APT_CONFIG": str(tmp_path / "apt.conf")},
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == 0, done.stderr
        indexes = [uri for uri in done.stdout.split() if uri.endswith("Packages")]
        return files, [uri for uri in indexes if "binary-all" not in uri]

    return run


def test_a_machine_with_no_sources_gets_each_with_its_key(apt):
    files, indexes = apt({})
    assert len(indexes) == len(files) - 1 == len(OURS)


@pytest.mark.parametrize("machine", ["dgx-h100", "dgx-b200"])
def test_the_factorys_cuda_source_is_used_in_place_of_ours(apt, machine):
    files, indexes = apt(description(machine).apt_sources)
    assert sum("compute/cuda" in uri for uri in indexes) == 1
    assert "nvidia" not in str(files)
    assert "kubernetes" in str(files)


FORMS = {
    "one line": {LIST: "deb [signed-by=/site.gpg] {url} {suite}\n"},
    "a slash, options and a comment": {
        "/etc/apt/sources.list": "  deb [ arch=amd64,arm64 signed-by=/site.gpg ] {url}/ {suite} # x\n"
    },
    "no key": {LIST: "deb {url} {suite}\n"},
    "trusted": {LIST: "deb [trusted=yes] {url} {suite}\n"},
    "plain HTTP, with a login": {LIST: "deb [signed-by=/site.gpg] http://a:b@{place} {suite}\n"},
    "deb822": {
        SOURCES: "# x\nTypes: deb-src deb\nuris: https://example.com/x\n {url}\n# x\nSuites: {first}\n"
        "{components}Signed-By: /site.gpg\n"
    },
    "source code only": {LIST: "deb-src [signed-by=/a.gpg,/b.gpg] {url} {suite}\n"},
    "another architecture": {LIST: "deb [arch=arm64 trusted=yes signed-by=/a.gpg] {url} {suite}\n"},
    "source code, with the key in the file": {
        SOURCES: "Types: deb-src\nURIs: {url}\nSuites: {first}\n{components}Signed-By:"
        + f"{EMBEDDED}\n"
    },
    "disabled": {SOURCES: "Enabled: no\nTypes: deb\nURIs: {url}\nSuites: {first}\n{components}"},
    "commented out": {LIST: "# deb [signed-by=/site.gpg] {url} {suite}\n"},
    "set aside": {f"{LIST}.save": "deb [signed-by=/site.gpg] {url} {suite}\n"},
}


@pytest.mark.parametrize("name", OURS)
@pytest.mark.parametrize("form", FORMS)
def test_each_repository_is_there_once_however_the_site_wrote_it(apt, form, name):
    url, suite = OURS[name]["url"], OURS[name]["suite"]
    first, _, rest = suite.partition(" ")
    words = {"url": url, "place": url.partition("//")[2], "suite": suite, "first": first}
    words["components"] = f"Components: {rest}\n" if rest else ""
    indexes = apt({path: text.format(**words) for path, text in FORMS[form].items()})[1]
    own = [uri for uri in indexes if words["place"] in uri and "arm64" not in uri]
    assert len(own) == 1


def test_a_component_that_the_site_lacks_is_added_under_the_sites_key(apt):
    ours = {"debian": {"url": "http://m/d", "suite": "trixie main contrib", "trusted": True}}
    site = {LIST: "deb [signed-by=/site.gpg] http://m/d trixie main\n"}
    files, indexes = apt(site, {"debian": ours["debian"] | {"key": "http://m/key"}})
    assert files[apt_sources.OURS].endswith("Components: contrib\nSigned-By: /site.gpg\n")
    assert len(indexes) == 2
