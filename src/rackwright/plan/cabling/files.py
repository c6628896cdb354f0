"""Reads discovered links from the saved output of LLDP and InfiniBand tools."""

from collections.abc import Sequence
from pathlib import Path

from rackwright.agent.parsers.discovered import Discovery, NotWholeError
from rackwright.agent.parsers.infiniband import parse_infiniband
from rackwright.agent.parsers.lldp import parse_lldp
from rackwright.core.errors import BadInputError
from rackwright.core.terminal import by_sender, plain_text, without_colour
from rackwright.document.text import decode, read_bytes

_SAVE = "redirect the whole output of the command to a file"


def _parse(text: str, source: str, reporter: str) -> Discovery | None:
    try:
        return parse_infiniband(text, source) or parse_lldp(text, source, reporter)
    except NotWholeError as error:
        raise BadInputError.of(source, error.message, _SAVE, error.line) from None


def parse(text: str, source: str, reporter: str) -> Discovery:
    """Read the links from the output of one command on one device."""
    if discovery := _parse(plain_text(text), source, reporter):
        return discovery
    raise BadInputError.of(
        source, "is not complete output of ibnetdiscover, iblinkinfo or lldpctl", _SAVE
    )


def _read_file(file: Path, device: str | None) -> list[Discovery]:
    """Read the links from one file, which may have the output of several devices.

    LLDP output does not say who printed it. A launcher's prefix does, or the file's name.
    """
    text = plain_text(decode(without_colour(read_bytes(file)), str(file)))
    reporter = device or file.name.partition(".")[0]
    if discovery := _parse(text, str(file), reporter):
        return [discovery]
    parts = by_sender(text)
    if len(parts) > 1 and any(_parse(part, f"{file} ({k})", k) for k, part in parts.items()):
        if device:
            raise BadInputError.of(file, "has the output of several devices", "leave out --device")
        return [parse(part, f"{file} ({sender})", sender) for sender, part in parts.items()]
    sender, part = next(iter(parts.items())) if len(parts) == 1 else ("", text)
    is_host = sender[:1].isalpha() and "/" not in sender
    return [parse(part, str(file), sender if is_host and not device else reporter)]


def read_files(
    paths: Sequence[Path], device: str | None = None, *, allow_parts: bool = False
) -> list[Discovery]:
    """Read the links from files, and from the files in folders.

    `allow_parts` accepts a part of a sweep, which can be summarised but not compared with a plan.
    """
    files = [
        file for path in paths for file in (sorted(path.glob("[!.]*")) if path.is_dir() else [path])
    ]
    if not files:
        raise BadInputError.of(paths[0], "has no files")
    discoveries = [discovery for file in files for discovery in _read_file(file, device)]
    for discovery in discoveries:
        if discovery.missing and not allow_parts:
            message = f"is only a part of a sweep: {discovery.missing}"
            raise BadInputError.of(discovery.source, message, _SAVE)
    return discoveries
