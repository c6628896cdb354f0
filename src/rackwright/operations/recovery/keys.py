"""The recovery keys, and encryption to them in the format of age."""

from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import pyrage

from rackwright.core.errors import BadInputError, StepFailedError
from rackwright.core.files import write_atomic
from rackwright.document.text import read_text
from rackwright.project import Project
from rackwright.spec import Fleet

_MAGIC = b"age-encryption.org/v1\n"


def recipients_path(project: Project, fleet: Fleet) -> Path:
    """Return the file of public recovery keys. A spec with no `recovery` is bad input."""
    if fleet.recovery is None:
        fix = "add 'recovery: {recipients: recovery.pub}' at its top level"
        raise BadInputError.of(project.spec_path, "has no 'recovery' section", fix)
    return project.resolve(fleet.recovery.recipients)


def add_key(path: Path) -> str:
    """List a new key's public half in the file, and return its secret half, which is not stored."""
    identity = pyrage.x25519.Identity.generate()
    lines = read_text(path).splitlines() if path.exists() else []
    write_atomic(path, "\n".join([*lines, str(identity.to_public()), ""]))
    return str(identity)


class Recipients:
    """The public keys of the spec's file. Any one of their secret halves opens a copy."""

    def __init__(self, project: Project, fleet: Fleet) -> None:
        path = recipients_path(project, fleet)
        make = f"run: rackwright recovery key {project.spec_path}"
        if not path.exists():
            raise BadInputError.of(path, "does not exist", make)
        numbered = enumerate(map(str.strip, read_text(path).splitlines()), 1)
        lines = {number: line for number, line in numbered if line and line[0] != "#"}
        self._keys = [_recipient(path, number, line) for number, line in lines.items()]
        self.public = sorted(_without_comment(line) for line in lines.values())
        if not set(self.public) - _keys_of_this_machine(project, fleet):
            cause = "lists only this machine's own SSH keys, which would be lost with it"
            raise BadInputError.of(path, cause if lines else "lists no key", make)

    def encrypt(self, plain: IO[bytes], into: IO[bytes]) -> None:
        try:
            pyrage.encrypt_io(plain, into, self._keys)
        except pyrage.EncryptError as error:
            raise StepFailedError(f"The copy could not be encrypted: {error}") from None


def _recipient(path: Path, number: int, line: str) -> Any:
    kind = pyrage.ssh.Recipient if line.startswith("ssh-") else pyrage.x25519.Recipient
    try:
        return kind.from_str(line)
    except pyrage.RecipientError:
        # The line is not repeated: it may be a secret key.
        fix = "give one that starts with age1, ssh-ed25519 or ssh-rsa"
        raise BadInputError.of(path, "this is not a public key", fix, number) from None


def _without_comment(key: str) -> str:
    return " ".join(key.split()[:2])


def _keys_of_this_machine(project: Project, fleet: Fleet) -> set[str]:
    private = {project.resolve(key) for c in fleet.clusters.values() if (key := c.access.ssh_key)}
    private |= {path.with_suffix("") for path in Path.home().glob(".ssh/*.pub")}
    public = set()
    for path in private:
        with suppress(OSError, ValueError):
            if path.exists():
                public.add(_without_comment(Path(f"{path}.pub").read_text()))
    return public


class Identity:
    """A secret key: age's, or an SSH key that has no passphrase."""

    def __init__(self, text: str, source: str) -> None:
        lines = [line.strip() for line in text.splitlines() if line.strip()[:4] == "AGE-"]
        try:
            self._keys = [pyrage.x25519.Identity.from_str(line) for line in lines] or [
                pyrage.ssh.Identity.from_buffer(text.encode())
            ]
        except pyrage.IdentityError:
            fix = "give an AGE-SECRET-KEY-1, or a copy of an SSH key without its passphrase"
            raise BadInputError.of(source, "is not a secret key that can be used", fix) from None

    def decrypt(self, encrypted: IO[bytes], into: IO[bytes], name: object) -> None:
        try:
            pyrage.decrypt_io(encrypted, into, self._keys)
        except (pyrage.DecryptError, OSError) as error:
            raise StepFailedError(
                f"{name} is not a whole backup, or this key does not open it: {error}"
            ) from None


def is_encrypted(path: Path) -> bool:
    """Return whether a file starts with age's header."""
    with path.open("rb") as file:
        return file.read(len(_MAGIC)) == _MAGIC
