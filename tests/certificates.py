"""Keys for the servers that tests start."""

import base64
import datetime
import json
import subprocess
import time
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, padding, rsa


def self_signed(folder, address):
    """Writes server.crt and server.key, and returns the certificate's path."""
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "test")])
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address(address))]), False)
        .add_extension(x509.BasicConstraints(True, None), True)
        .sign(key, hashes.SHA256())
    )
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    (folder / "server.key").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain)
    )
    (folder / "server.crt").write_bytes(certificate.public_bytes(pem))
    return folder / "server.crt"


def signed_token(claims):
    """A JWT, and the key set that verifies it."""

    def encoded(data):
        return base64.urlsafe_b64encode(data).rstrip(b"=").decode()

    key = rsa.generate_private_key(65537, 2048)
    parts = ({"alg": "RS256", "kid": "1"}, claims | {"exp": int(time.time()) + 3600})
    body = ".".join(encoded(json.dumps(part).encode()) for part in parts)
    signature = key.sign(body.encode(), padding.PKCS1v15(), hashes.SHA256())
    modulus = encoded(key.public_key().public_numbers().n.to_bytes(256))
    public = {"kty": "RSA", "alg": "RS256", "kid": "1", "use": "sig", "n": modulus, "e": "AQAB"}
    return f"{body}.{encoded(signature)}", {"keys": [public]}


def bare_certificate(folder, name, more):
    """Write NAME.crt and NAME.key, with no key identifiers. `more` are options for openssl."""
    key = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -config /dev/null"
    bare = "-addext subjectKeyIdentifier=none -addext authorityKeyIdentifier=none"
    words = f"req -x509 {key} {bare} -subj /CN={name} -keyout {name}.key -out {name}.crt {more}"
    subprocess.run(["openssl", *words.split()], cwd=folder, check=True, capture_output=True)
