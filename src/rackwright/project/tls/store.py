"""Where a fleet's authority is kept: its key in the state folder, its roots beside the spec.

The file of roots is committed with the lock. It is the trust bundle, and it tells a checkout
without the state folder that the fleet has an authority already.
"""

import os
import secrets
from collections.abc import Sequence
from contextlib import nullcontext
from datetime import UTC, datetime
from functools import cache
from itertools import pairwise
from pathlib import Path

from cryptography import x509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from rackwright.core.errors import BadInputError, StepFailedError
from rackwright.core.files import exclusive, write_atomic
from rackwright.document.text import read_text
from rackwright.project import Project
from rackwright.project.tls.authority import (
    CLOCK_SKEW,
    ROOT_RENEWAL,
    Authority,
    SigningKey,
    distinguished_name,
    pem,
    period_start,
    private_pem,
    root_certificate,
)
from rackwright.spec.access import SiteAuthority

ROOTS_FILE = "fleet-ca.crt"
KEYS_FOLDER = "authority"

Chain = tuple[x509.Certificate, ...]
Signer = tuple[SigningKey, Chain]


class AuthorityStore:
    def __init__(self, project: Project, fleet: str, site: SiteAuthority | None = None) -> None:
        self._project, self._fleet, self._site = project, fleet, site
        self.roots_path = project.folder / ROOTS_FILE
        self.keys_path = project.state_path / KEYS_FOLDER

    def roots(self) -> Chain:
        """Return the roots in the file beside the spec, or none if there is no such file."""
        return read_certificates(self.roots_path) if self.roots_path.exists() else ()

    def open(self, *, dry_run: bool = False, now: datetime | None = None) -> Authority:
        """Return the authority, making it on first use.

        A dry run then gets one that is not stored.
        """
        now = now or datetime.now(UTC)
        with nullcontext() if dry_run else exclusive(self._project.folder):
            roots = self.roots()
            signers = (
                [self._site_signer(self._site, now)] if self._site else self._stored_signers(now)
            )
            if not (signers or roots):
                signers = [_unstored(self._fleet) if dry_run else self._make(now)]
            ours = [chain[-1] for _, chain in signers]
            current = [next((o for o in ours if same_authority(o, r)), r) for r in roots] or ours
            usable = [signer for root in current for signer in signers if signer[1][-1] == root]
            if not usable:
                raise self._refusal()
            if tuple(current) != roots and not dry_run:
                write_atomic(self.roots_path, pem(current))
        return Authority(self._fleet, *usable[0], tuple(current), now)

    def add(self, now: datetime | None = None) -> x509.Certificate:
        """Make a further authority, and list it last. The first listed whose key is here signs."""
        with exclusive(self._project.folder):
            roots = self.roots()
            _, (root,) = self._make(now or datetime.now(UTC), lineage(roots))
            write_atomic(self.roots_path, pem([*roots, root]))
        return root

    def _stored_signers(self, now: datetime) -> list[Signer]:
        signers: list[Signer] = []
        for path in sorted(self.keys_path.glob("*.pem")):
            key, (first, *_) = _read_key(path), read_certificates(path)
            start = period_start(first.not_valid_before_utc, ROOT_RENEWAL, now)
            signers.append((key, (root_certificate(key, first.subject, start),)))
        return signers

    def _make(self, now: datetime, line: str | None = None) -> Signer:
        key, (root,) = signer = _generated(self._fleet, now, line)
        self._project.state(KEYS_FOLDER).mkdir(0o700, exist_ok=True)
        path = self.keys_path / f"{key_id(root)}.pem"
        write_atomic(path, private_pem(key) + pem([root]), 0o600)
        return signer

    def _site_signer(self, site: SiteAuthority, now: datetime) -> Signer:
        password = site.password_env and os.environ.get(site.password_env)
        if site.password_env and not password:
            raise StepFailedError(f"The spec needs the variable {site.password_env}.")
        path, key_path = (self._project.resolve(file) for file in (site.certificate, site.key))
        key, chain = _read_key(key_path, password), site_chain(path, now)
        if chain[0].public_key() != key.public_key():
            fix = "put the certificate of that key first in the file"
            raise BadInputError.of(path, f"does not start with the certificate of {key_path}", fix)
        return key, chain

    def _refusal(self) -> StepFailedError:
        if self._site:
            return StepFailedError(
                f"The fleet does not trust the root of {self._site.certificate} yet. Append that "
                f"root to {self.roots_path} and run 'rackwright up' with the former 'authority' "
                "first, so that every client knows it before a server uses it."
            )
        return StepFailedError(
            f"The fleet has a certificate authority, in {self.roots_path}, but its key is not in "
            f"{self.keys_path}. A second authority would cut the nodes off from the fleet's "
            "services, so none was made. Restore the state folder. If the key is lost for good, "
            "run: rackwright authority add SPEC"
        )


def foreign_authority(holder: str) -> str:
    """Return the message for a `holder` whose certificates come from another authority."""
    return (
        f"{holder} has certificates from another authority than the one here. Restore "
        f"{ROOTS_FILE} and the state folder of the checkout that brought it up."
    )


def same_authority(one: x509.Certificate, other: x509.Certificate) -> bool:
    """Return whether two certificates have one subject and key, as a root and its renewal do."""
    return one.subject == other.subject and one.public_key() == other.public_key()


def trusts_any(bundle: str, roots: Sequence[x509.Certificate]) -> bool:
    """Return whether a bundle has one of these authorities.

    A damaged bundle counts as having one: it names no other authority, so it may be replaced.
    """
    try:
        trusted = x509.load_pem_x509_certificates(bundle.encode())
    except ValueError:
        return True
    return any(same_authority(one, other) for one in trusted for other in roots)


def key_id(certificate: x509.Certificate) -> str:
    """Return 16 hexadecimal digits that identify a certificate's public key."""
    return x509.SubjectKeyIdentifier.from_public_key(certificate.public_key()).digest.hex()[:16]


def lineage(roots: Sequence[x509.Certificate]) -> str | None:
    """Return the unit name that all the authorities which Rackwright made for one fleet share."""
    unit = x509.NameOID.ORGANIZATIONAL_UNIT_NAME
    units = (
        str(part.value) for root in roots for part in root.subject.get_attributes_for_oid(unit)
    )
    return next((text for text in units if text.startswith("Rackwright ")), None)


def read_certificates(path: Path) -> Chain:
    """Return the certificates in a PEM file. Raise `BadInputError` if it has none or is damaged."""
    try:
        return tuple(x509.load_pem_x509_certificates(read_text(path).encode()))
    except ValueError:
        fix = "it needs whole blocks that start with -----BEGIN CERTIFICATE-----"
        raise BadInputError.of(path, "is not a list of certificates in PEM", fix) from None


def site_chain(path: Path, now: datetime) -> Chain:
    """Read a site's chain of certificates, and refuse one that cannot serve as the authority."""
    chain = read_certificates(path)
    for certificate, issuer in pairwise((*chain, chain[-1])):
        name = certificate.subject.rfc4514_string()
        constraints = (
            e.value for e in certificate.extensions if isinstance(e.value, x509.BasicConstraints)
        )
        if not any(constraint.ca for constraint in constraints):
            fix = "have it issued with basicConstraints CA:TRUE"
            raise BadInputError.of(path, f"{name} may not issue certificates", fix)
        start, end = certificate.not_valid_before_utc, certificate.not_valid_after_utc
        if not start <= now < end:
            span = f"{start:%Y-%m-%d} to {end:%Y-%m-%d}"
            raise BadInputError.of(path, f"{name} is valid from {span}", "have it renewed")
        try:
            certificate.verify_directly_issued_by(issuer)
        except (ValueError, TypeError, InvalidSignature):
            fix = "append each issuer's certificate in turn, up to and including the root"
            raise BadInputError.of(path, f"{name} is not followed by its issuer", fix) from None
    return chain


def _read_key(path: Path, password: str | None = None) -> SigningKey:
    text = read_text(path).encode()
    try:
        key = serialization.load_pem_private_key(text, password.encode() if password else None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        fix = "give a key in PEM, and 'authority.password_env' only if it is encrypted"
        raise BadInputError.of(path, "cannot be opened as a private key", fix) from None
    if not isinstance(key, SigningKey):
        raise BadInputError.of(path, "is of a kind that clients refuse", "use an ECDSA or RSA key")
    return key


def _generated(fleet: str, now: datetime, line: str | None = None) -> Signer:
    key = ec.generate_private_key(ec.SECP256R1())
    line = line or f"Rackwright {secrets.token_hex(8)}"
    # Some clients try only one of the roots that have the same subject.
    subject = distinguished_name(fleet, line, f"Fleet authority {secrets.token_hex(4)}")
    return key, (root_certificate(key, subject, now.replace(microsecond=0) - CLOCK_SKEW),)


@cache
def _unstored(fleet: str) -> Signer:
    return _generated(fleet, datetime.now(UTC))
