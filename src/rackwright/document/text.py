"""Bytes from a user's file to text, whichever editor saved it."""

import codecs
import re
from pathlib import Path

from rackwright.errors import BadInputError

MAX_BYTES = 50_000_000

# UTF-32 comes first: its little-endian mark starts with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def read_text(path: Path, limit: int = MAX_BYTES) -> str:
    return decode(read_bytes(path, limit), str(path))


def read_bytes(path: Path, limit: int = MAX_BYTES) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise BadInputError.of(path, f"cannot be read: {error.strerror}") from None
    if len(data) > limit:
        raise BadInputError.of(path, f"is over the limit of {limit // 10**6} MB a file")
    return data


def decode(data: bytes, file: str, otherwise: str | None = None) -> str:
    """`otherwise` is for text that is not Unicode. `legacy` is what Excel saves: GBK or Western."""
    unicode = _encoding(data)
    others = [_legacy(data) if otherwise == "legacy" else otherwise] if otherwise else []
    for encoding in (unicode, *(others if unicode == "utf-8-sig" else ())):
        try:
            return data.decode(encoding).replace("\r\n", "\n").replace("\r", "\n")
        except UnicodeError as error:
            line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        except LookupError:
            raise BadInputError.of(file, f"there is no encoding '{encoding}'") from None
    raise BadInputError.of(file, "is not UTF-8 or UTF-16 text", "save the file as UTF-8", line)


def _legacy(data: bytes) -> str:
    """A Chinese character is two high bytes as a rule, and an accented letter one."""
    runs = re.findall(rb"[\x80-\xff]+", data[:1_000_000])
    return "gb18030" if 2 * sum(len(run) > 1 for run in runs) > len(runs) else "cp1252"


def _encoding(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    if data[1:2] == b"\0":
        return "utf-16-le"
    return "utf-16-be" if data[:1] == b"\0" else "utf-8-sig"
