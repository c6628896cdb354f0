"""Issues certificates, each a pure function of the authority's key, its names and the year.

So no certificate is stored: two operators with the same key issue the same bytes, a preview shows
what an update will write, and a copy of the key never falls behind. Every certificate is issued
anew on each anniversary of the authority and lasts two years, which leaves a year to roll it out.
"""

import hashlib
import hmac
import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

SigningKey = ec.EllipticCurvePrivateKey | rsa.RSAPrivateKey | ed25519.Ed25519PrivateKey

RENEWAL = timedelta(days=365)
ROOT_RENEWAL = 5 * RENEWAL
"""Each certificate lasts for twice its period. Apple's systems refuse a server's over 825 days."""
CLOCK_SKEW = timedelta(days=1)
_LONGEST_NAME = 64


@dataclass(frozen=True)
class Certificate:
    chain: str
    """The certificate and then its intermediate authorities, in PEM."""
    key: str = field(repr=False)
    expires: datetime


@dataclass(frozen=True)
class Authority:
    fleet: str
    key: SigningKey = field(repr=False)
    chain: tuple[x509.Certificate, ...]
    """The certificate of `key`, and its issuers up to the root."""
    roots: tuple[x509.Certificate, ...]
    """All that clients trust: the end of `chain`, and others while one replaces another."""
    now: datetime

    @property
    def trust(self) -> str:
        """The trust bundle, in PEM."""
        return pem(self.roots)

    @property
    def expires(self) -> datetime:
        """When the certificates that it issues today do."""
        return min(self._issued + 2 * RENEWAL, *(cert.not_valid_after_utc for cert in self.chain))

    @property
    def revision(self) -> str:
        """Changes whenever the trust bundle or the certificates do."""
        parts = (self.fleet, pem(self.chain), self.trust, self._issued.isoformat())
        return hashlib.sha256(repr(parts).encode()).hexdigest()

    @property
    def _issued(self) -> datetime:
        return period_start(self.chain[0].not_valid_before_utc, RENEWAL, self.now)

    def issue(
        self, name: str, hosts: Iterable[str] = (), *, client: bool = False, cluster: str = ""
    ) -> Certificate:
        """Issue a server's certificate for these DNS names and addresses, or with none a client's.

        `name` is its common name. With `client`, a server may also present it as a client.
        """
        hosts = list(dict.fromkeys(hosts))
        usages = [ExtendedKeyUsageOID.SERVER_AUTH] if hosts else []
        usages += [ExtendedKeyUsageOID.CLIENT_AUTH] if client or not hosts else []
        identity = json.dumps([self.fleet, cluster, name, hosts, client, self._issued.isoformat()])
        secret = hmac.digest(private_pem(self.key).encode(), identity.encode(), "sha256")
        key = ec.derive_private_key(int.from_bytes(secret[:31]) + 1, ec.SECP256R1())
        subject = distinguished_name(self.fleet, cluster, name)
        issuer = self.chain[0]
        draft = (
            _draft(subject, issuer.subject, key, self._issued, self.expires)
            .add_extension(x509.BasicConstraints(False, None), True)
            .add_extension(_key_usage(signs_certificates=False), True)
            .add_extension(x509.ExtendedKeyUsage(usages), False)
            .add_extension(_identifier_of(issuer, self.key), False)
        )
        if hosts:
            draft = draft.add_extension(x509.SubjectAlternativeName(map(_host, hosts)), False)
        chain = pem([_signed(draft, self.key), *self.chain[:-1]])
        return Certificate(chain, private_pem(key), self.expires)


def period_start(first: datetime, period: timedelta, now: datetime) -> datetime:
    """Return the start of the period that is in use at `now`.

    A period is not used on its first day, which a machine's slow clock may not have reached.
    """
    return first + max(0, (now - CLOCK_SKEW - first) // period) * period


def root_certificate(key: SigningKey, subject: x509.Name, start: datetime) -> x509.Certificate:
    """Return a self-signed root certificate.

    When it is renewed with the same key and subject, it verifies whatever the earlier one did.
    """
    draft = (
        _draft(subject, subject, key, start, start + 2 * ROOT_RENEWAL)
        .add_extension(x509.BasicConstraints(True, 0), True)
        .add_extension(_key_usage(signs_certificates=True), True)
    )
    return _signed(draft, key)


def distinguished_name(organisation: str, unit: str, name: str) -> x509.Name:
    """Return an X.509 name of the parts that are not empty, each cut to the longest allowed."""
    parts = {
        NameOID.ORGANIZATION_NAME: organisation,
        NameOID.ORGANIZATIONAL_UNIT_NAME: unit,
        NameOID.COMMON_NAME: name,
    }
    return x509.Name(
        x509.NameAttribute(kind, text[:_LONGEST_NAME]) for kind, text in parts.items() if text
    )


def pem(certificates: Iterable[x509.Certificate]) -> str:
    """Return the certificates in PEM, one after another."""
    return "".join(one.public_bytes(serialization.Encoding.PEM).decode() for one in certificates)


def private_pem(key: SigningKey) -> str:
    """Return a key in PEM, as unencrypted PKCS #8."""
    form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    return key.private_bytes(*form, serialization.NoEncryption()).decode()


def _draft(
    subject: x509.Name, issuer: x509.Name, key: SigningKey, start: datetime, end: datetime
) -> x509.CertificateBuilder:
    identifier = x509.SubjectKeyIdentifier.from_public_key(key.public_key())
    serial = hashlib.sha256(identifier.digest + f"{start} {end}".encode()).digest()[:19]
    return x509.CertificateBuilder(
        issuer, subject, key.public_key(), int.from_bytes(serial) + 1, start, end
    ).add_extension(identifier, False)


def _signed(draft: x509.CertificateBuilder, key: SigningKey) -> x509.Certificate:
    if isinstance(key, ec.EllipticCurvePrivateKey):
        return draft.sign(key, hashes.SHA256(), ecdsa_deterministic=True)
    return draft.sign(key, hashes.SHA256() if isinstance(key, rsa.RSAPrivateKey) else None)


def _identifier_of(issuer: x509.Certificate, key: SigningKey) -> x509.AuthorityKeyIdentifier:
    try:
        stated = issuer.extensions.get_extension_for_class(x509.SubjectKeyIdentifier).value
    except x509.ExtensionNotFound:
        return x509.AuthorityKeyIdentifier.from_issuer_public_key(key.public_key())
    return x509.AuthorityKeyIdentifier.from_issuer_subject_key_identifier(stated)


def _key_usage(*, signs_certificates: bool) -> x509.KeyUsage:
    return x509.KeyUsage(
        digital_signature=True,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        key_cert_sign=signs_certificates,
        crl_sign=signs_certificates,
        encipher_only=False,
        decipher_only=False,
    )


def _host(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ip_address(host))
    except ValueError:
        return x509.DNSName(host)
