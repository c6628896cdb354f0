"""Bytes from a user's file to text, whichever editor saved it."""

from pathlib import Path

import chardet

from rackwright.core.errors import BadInputError

MAX_BYTES = 50_000_000

# What editors and Excel save. Each further code page makes a short Western word likelier to be
# taken for it, so a file in another one has to name it.
_ENCODINGS = (
    "utf-8",
    "utf-8-sig",
    "utf-16",
    "utf-16-le",
    "utf-16-be",
    "utf-32",
    "cp1252",
    "gb18030",
    "cp932",
)


def read_text(path: Path, limit: int = MAX_BYTES) -> str:
    """Return a file's text, whatever its encoding. Raise `BadInputError` if it is unreadable."""
    return decode(read_bytes(path, limit), str(path))


def read_bytes(path: Path, limit: int = MAX_BYTES) -> bytes:
    """Return a file's content. Raise `BadInputError` if it is unreadable or over `limit` bytes."""
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise BadInputError.of(path, f"cannot be read: {error.strerror}") from None
    if len(data) > limit:
        raise BadInputError.of(path, f"is over the limit of {limit // 10**6} MB a file")
    return data


def decode(data: bytes, file: str, encoding: str | None = None) -> str:
    """Return the text with Unix line ends. `encoding` is the one that the user named, if any."""
    encoding = (
        encoding
        or chardet.detect(data, max_bytes=MAX_BYTES, include_encodings=_ENCODINGS)["encoding"]
    )
    if not encoding:
        raise BadInputError.of(
            file, "is not a text file", "save it as UTF-8, without control codes"
        )
    try:
        text = data.decode(encoding)
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise BadInputError.of(file, f"is not {encoding} text", "save it as UTF-8", line) from None
    except LookupError:
        raise BadInputError.of(file, f"there is no encoding '{encoding}'") from None
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
