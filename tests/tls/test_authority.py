"""The fleet's authority. OpenSSL, through Python's strictest context, judges its certificates."""

import json
import shutil
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import pytest

from rackwright.core.errors import BadInputError, StepFailedError
from rackwright.project import Project
from rackwright.project.tls.authority import pem
from rackwright.project.tls.store import AuthorityStore, lineage
from rackwright.spec.access import SiteAuthority

from support import cluster, fleet

NOW, DAY = datetime.now(UTC), timedelta(days=1)


def store(folder, **site):
    folder.mkdir(exist_ok=True)
    return AuthorityStore(Project(folder), "acme", SiteAuthority(**site) if site else None)


def handshake(folder, certificate, trust, host):
    (folder / "server.pem").write_text(certificate.key + certificate.chain)
    server, client = (
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER),
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
    )
    server.load_cert_chain(folder / "server.pem")
    client.load_verify_locations(cadata=trust)
    client.verify_flags |= ssl.VERIFY_X509_STRICT
    there, back = ssl.MemoryBIO(), ssl.MemoryBIO()
    ends = client.wrap_bio(back, there, server_hostname=host), server.wrap_bio(there, back, True)
    for end in ends * 2:
        with suppress(ssl.SSLWantReadError):
            end.do_handshake()
    return ends[0].getpeercert()


def openssl(folder, command):
    subprocess.run(["openssl", *command.split()], cwd=folder, check=True, capture_output=True)


def site_authority(folder, key="ec -pkeyopt ec_paramgen_curve:P-384", lock="-noenc", days=900):
    """An intermediate authority, as a site would have its root sign one."""
    usage = "-addext keyUsage=critical,keyCertSign"
    openssl(folder, f"req -x509 -newkey rsa:2048 -noenc -subj /CN=root {usage} -days 999 -keyout root.key -out root.crt")  # fmt: skip
    openssl(folder, f"req -x509 -newkey {key} {lock} -subj /CN=fleet {usage} -days {days} -CA root.crt -CAkey root.key -keyout site.key -out own.crt")  # fmt: skip
    (folder / "site.crt").write_text(
        "".join((folder / n).read_text() for n in ("own.crt", "root.crt"))
    )
    return {"certificate": "site.crt", "key": "site.key"}


def test_a_certificate_serves_its_own_names_to_those_who_trust_the_fleet(tmp_path):
    ours, theirs = store(tmp_path).open(), store(tmp_path / "other").open()
    issued = ours.issue("gateway", ["gateway.example.com", "10.0.0.1"])
    for host in ("gateway.example.com", "10.0.0.1"):
        assert handshake(tmp_path, issued, ours.trust, host)
    for certificate, trust, host in (
        (issued, ours.trust, "10.0.0.2"),
        (issued, theirs.trust, "10.0.0.1"),
        (ours.issue("gateway"), ours.trust, "gateway"),  # a client's
    ):
        with pytest.raises(ssl.SSLCertVerificationError):
            handshake(tmp_path, certificate, trust, host)


def test_only_the_roots_are_outside_the_private_folder(tmp_path):
    trust = store(tmp_path).open().trust
    (key,) = (tmp_path / ".rackwright/authority").iterdir()
    assert key.stat().st_mode & 0o777 == 0o600
    assert (tmp_path / "fleet-ca.crt").read_text() == trust
    assert "PRIVATE" not in trust


def test_a_dry_run_writes_nothing(tmp_path):
    authority = store(tmp_path).open(dry_run=True)
    assert handshake(tmp_path / "..", authority.issue("a", ["a"]), authority.trust, "a")
    assert not list(tmp_path.iterdir())


def test_runs_that_start_together_make_one_authority(tmp_path):
    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(lambda _: store(tmp_path).open().trust, range(8)))) == 1


def test_a_copy_of_the_state_folder_issues_the_same_bytes_until_the_renewal(tmp_path):
    first = store(tmp_path / "a").open(now=NOW)
    shutil.copytree(tmp_path / "a", tmp_path / "b")
    same, renewed = (store(tmp_path / "b").open(now=NOW + days * DAY) for days in (364, 366))
    assert (same.issue("x", ["x"]), same.revision) == (first.issue("x", ["x"]), first.revision)
    assert renewed.issue("x", ["x"]).key != first.issue("x", ["x"]).key
    assert renewed.revision != first.revision
    assert renewed.trust == first.trust


def test_no_two_holders_share_a_key(tmp_path):
    issue = store(tmp_path).open().issue
    made = issue("x"), issue("y"), issue("x", ["x"]), issue("x", cluster="b")
    assert len({certificate.key for certificate in made}) == 4


def test_whenever_it_runs_a_year_is_left(tmp_path):
    for days in range(0, 30 * 365, 73):
        now = NOW + days * DAY
        assert 363 * DAY < store(tmp_path).open(now=now).expires - now < 825 * DAY


def test_a_renewed_root_and_the_one_before_verify_each_others_certificates(tmp_path):
    store(tmp_path).open(now=NOW - (5 * 365 + 30) * DAY)
    old, new = store(tmp_path).open(now=NOW - 60 * DAY), store(tmp_path).open()
    assert new.roots[0].not_valid_after_utc - old.roots[0].not_valid_after_utc == 5 * 365 * DAY
    assert (tmp_path / "fleet-ca.crt").read_text() == new.trust
    assert handshake(tmp_path, new.issue("a", ["a"]), old.trust, "a")
    assert handshake(tmp_path, old.issue("a", ["a"]), new.trust, "a")


@pytest.mark.parametrize("dry_run", [False, True])
def test_a_checkout_without_the_key_makes_no_second_authority(tmp_path, dry_run):
    trust = store(tmp_path).open().trust
    shutil.rmtree(tmp_path / ".rackwright")
    with pytest.raises(StepFailedError, match="Restore the state folder"):
        store(tmp_path).open(dry_run=dry_run)
    assert [path.read_text() for path in tmp_path.iterdir()] == [trust]


def test_a_new_authority_is_trusted_before_it_signs(tmp_path):
    old = store(tmp_path).open()
    added = store(tmp_path).add()
    both = store(tmp_path).open()
    assert both.issue("a", ["a"]) == old.issue("a", ["a"])
    (tmp_path / "fleet-ca.crt").write_text(pem([added]) + old.trust)
    new = store(tmp_path).open().issue("a", ["a"])
    assert handshake(tmp_path, new, both.trust, "a")
    with pytest.raises(ssl.SSLCertVerificationError):
        handshake(tmp_path, new, old.trust, "a")


@pytest.mark.parametrize("key", ["rsa:2048", "ec -pkeyopt ec_paramgen_curve:P-384", "ed25519"])
def test_the_sites_authority_needs_no_state(tmp_path, key, monkeypatch):
    monkeypatch.setenv("CA_PASSWORD", "sesame")
    site = site_authority(tmp_path, key, "-passout env:CA_PASSWORD") | {
        "password_env": "CA_PASSWORD"
    }
    issued = store(tmp_path, **site).open().issue("a", ["a"])
    assert handshake(tmp_path, issued, (tmp_path / "root.crt").read_text(), "a")
    assert issued == store(tmp_path, **site).open().issue("a", ["a"])
    assert not (tmp_path / ".rackwright").exists()


def test_a_certificate_ends_with_the_sites_authority(tmp_path):
    site = site_authority(tmp_path, days=40)
    assert store(tmp_path, **site).open().issue("a").expires < NOW + 42 * DAY
    with pytest.raises(BadInputError, match="have it renewed"):
        store(tmp_path, **site).open(now=NOW + 42 * DAY)


def test_a_running_fleet_moves_to_the_sites_authority_only_once_it_trusts_it(tmp_path):
    own, site = store(tmp_path).open().trust, site_authority(tmp_path)
    with pytest.raises(StepFailedError, match="does not trust the root"):
        store(tmp_path, **site).open()
    (tmp_path / "fleet-ca.crt").write_text(both := own + (tmp_path / "root.crt").read_text())
    assert store(tmp_path).open().trust == store(tmp_path, **site).open().trust == both


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"certificate": "own.crt"}, "not followed by its issuer"),
        ({"certificate": "site.key"}, "not a list of certificates"),
        ({"certificate": "absent"}, "cannot be read"),
        ({"key": "root.key"}, "does not start with the certificate of"),
        ({"key": "site.crt"}, "cannot be opened as a private key"),
        ({"certificate": "leaf.crt"}, "may not issue certificates"),
    ],
)
def test_a_mistake_in_the_sites_files_is_named(tmp_path, wrong, message):
    (tmp_path / "leaf.crt").write_text(store(tmp_path / "other").open().issue("a").chain)
    with pytest.raises(BadInputError, match=message):
        store(tmp_path, **site_authority(tmp_path) | wrong).open()
    assert not (tmp_path / "fleet-ca.crt").exists()


def test_the_commands_show_a_lost_key_and_replace_it(rackwright, spec, tmp_path):
    path = spec(fleet(cluster(1)))
    assert "'rackwright up' makes it" in rackwright("authority", "show", path, expect=1).err
    store(tmp_path).open()
    shutil.rmtree(tmp_path / ".rackwright")
    assert "authority add" in rackwright("authority", "show", path, expect=1).err
    rackwright("authority", "add", path)
    roots = json.loads(rackwright("authority", "show", path, "--json").out)["roots"]
    assert [root["issues"] for root in roots] == [False, True]
    assert len({lineage([root]) for root in store(tmp_path).roots()}) == 1


def test_issuing_replaces_only_its_own_file(rackwright, spec, tmp_path):
    path = spec(fleet(cluster(1)))
    store(tmp_path).open()
    for _ in range(2):
        rackwright("authority", "issue", path, "--out=reader.pem")
    assert (tmp_path / "reader.pem").stat().st_mode & 0o777 == 0o600
    assert "name another" in rackwright("authority", "issue", path, "--out", path, expect=2).err
