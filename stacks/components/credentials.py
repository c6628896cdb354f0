"""Generated passwords and keys. All derive from one random seed, which is made once."""

import base64
import hmac
import secrets
from functools import cached_property

import pulumi
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from rackwright.plan.platform.components import SYSTEM_NAMESPACE

from .objects import Declarer, manifest


class Credentials:
    def __init__(self, declarer: Declarer) -> None:
        self._declarer = declarer

    @cached_property
    def _seed(self) -> pulumi.Output[str]:
        # Every run offers a new one, and the engine keeps the first. Tenants can edit the secrets
        # in their own namespaces, so nothing is ever read back from those.
        fresh = pulumi.Output.secret({"seed": base64.b64encode(secrets.token_bytes(32)).decode()})
        secret = self._declarer.add(
            manifest("v1", "Secret", "platform-seed", SYSTEM_NAMESPACE, data=fresh),
            ignore_changes=["data"],
            additional_secret_outputs=["data"],
        )
        return pulumi.Output.secret(secret.data["seed"])

    def _derived(self, use: str, tenant: str | None) -> pulumi.Output[bytes]:
        owner = f"/{tenant}/{self._declarer.plan.spec.tenants[tenant].rotation}" if tenant else ""
        return self._seed.apply(
            lambda seed: hmac.digest(seed.encode(), f"{use}{owner}".encode(), "sha256")
        )

    def password(self, use: str, tenant: str | None = None, length: int = 32) -> pulumi.Output[str]:
        """Return a password that is the same on every update, for this use and tenant.

        A tenant's passwords change when its `rotation` does.
        """
        return self._derived(use, tenant).apply(lambda digest: digest.hex()[:length])

    def ssh_key(self, tenant: str | None) -> dict[str, pulumi.Output[str]]:
        """Return a tenant's SSH key pair, by file name.

        It is ECDSA, whose file format has no random part that would differ on each update.
        """
        key = self._derived("ssh", tenant).apply(
            lambda digest: ec.derive_private_key(int.from_bytes(digest[:31]) + 1, ec.SECP256R1())
        )
        private = (serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL)
        public = (serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH)
        return {
            "key": key.apply(
                lambda k: k.private_bytes(*private, serialization.NoEncryption()).decode()
            ),
            "key.pub": key.apply(lambda k: k.public_key().public_bytes(*public).decode() + "\n"),
        }
