"""Works out which apt sources a node lacks, and how to write them beside the site's own."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from ansible.module_utils.basic import AnsibleModule

DOCUMENTATION = """
module: apt_sources
short_description: Compose the apt sources that a node lacks
description:
  - apt refuses all of its sources once two of them name one repository with different keys. So a
    repository that the site has is left out, and a part that the site lacks takes the site's key.
  - It changes nothing. It returns C(files) for managed_files.
options:
  repositories:
    description: By name, each with C(url), C(suite), C(key) and C(trusted).
    type: dict
    required: true
"""

APT = Path("/etc/apt")
OURS = "/etc/apt/sources.list.d/rackwright.sources"
KEYS = "/usr/share/keyrings"
HEADING = "# Written by Rackwright. Change the spec, not this file.\n"
SHARED = (
    "Signed-By",
    "Trusted",
    "Allow-Insecure",
    "Allow-Weak",
    "Allow-Downgrade-To-Insecure",
    "Check-Valid-Until",
    "Valid-Until-Min",
    "Valid-Until-Max",
    "Check-Date",
    "Date-Max-Future",
    "InRelease-Path",
)
"""The options that all entries for a repository have to agree on."""
LINE = re.compile(r"\s*(deb(?:-src)?)\s+(?:\[(.*?)\]\s*)?(\S+)\s+(\S+)(.*)")
Fields = dict[str, str]
"""The fields of a deb822 stanza, with their names in lower case."""


class Entry(NamedTuple):
    repository: str
    components: list[str]
    fields: Fields


def repository(url: str, suite: str, architecture: str) -> str:
    """Return where the source's Release file is, without scheme or credentials.

    apt tells repositories apart by neither.
    """
    place = f"{url.rstrip('/')}/{suite if suite.endswith('/') else f'dists/{suite}/'}"
    place = re.sub(r"^[\w+]+:(//([^/@]*@)?)?", "", place.replace("$(ARCH)", architecture))
    return "/".join(part for part in place.split("/") if part not in ("", "."))


def one_line(text: str) -> Iterator[Fields]:
    """Yield each entry of a file in the one-line format, as the fields of a deb822 stanza."""
    for line in text.splitlines():
        if match := LINE.fullmatch(line.partition("#")[0].replace('"', "")):
            kind, options, url, suite, components = match.groups("")
            names = {"arch": "architectures", "arch+": "architectures-add"}
            names["arch-"] = "architectures-remove"
            pairs = (option.partition("=")[::2] for option in options.split())
            yield {names.get(name, name): value.replace(",", " ") for name, value in pairs} | {
                "types": kind,
                "uris": url,
                "suites": suite,
                "components": components,
            }


def deb822(text: str) -> Iterator[Fields]:
    """Yield the fields of each stanza in a `.sources` file that is not disabled."""
    text = re.sub(r"(?m)^#.*\n?", "", text)
    for stanza in re.split(r"\n\n+", text):
        pairs = re.findall(r"(?m)^([^\s:]+):[ \t]*(.*(?:\n[ \t].*)*)", stanza)
        fields = {name.lower(): value.rstrip() for name, value in pairs}
        if fields.get("enabled", "").lower() not in (
            "no",
            "false",
            "without",
            "off",
            "disable",
            "0",
        ):
            yield fields


def site_entries(architecture: str) -> Iterator[Entry]:
    """Yield an entry for each repository in the node's apt sources, other than our own."""
    parts = [p for p in sorted(APT.glob("sources.list.d/*")) if re.fullmatch(r"\w[\w.:-]*", p.name)]
    for path in (APT / "sources.list", *parts):
        read = {".list": one_line, ".sources": deb822}.get(path.suffix)
        if read and path.is_file() and path.stem != Path(OURS).stem:
            for fields in read(path.read_text(errors="replace")):
                for url in fields.get("uris", "").split():
                    for suite in fields.get("suites", "").split():
                        components = fields.get("components", "").split()
                        yield Entry(repository(url, suite, architecture), components, fields)


def gives_packages(fields: Fields, architecture: str) -> bool:
    """Return whether a source provides binary packages for this architecture."""
    listed = f"{fields.get('architectures', architecture)} {fields.get('architectures-add', '')}"
    wanted = set(listed.split()) - set(fields.get("architectures-remove", "").split())
    flat = not fields.get("components", "").strip()  # one index has every architecture
    return "deb" in fields.get("types", "").split() and (flat or architecture in wanted)


def compose(repositories: dict[str, dict[str, Any]], architecture: str) -> dict[str, Any]:
    """Return our sources file and its keys by path, for the repositories that the node lacks."""
    known, stanzas = list(site_entries(architecture)), []
    files: dict[str, Any] = {}
    for name, source in repositories.items():
        suite, *components = source["suite"].split()
        place = repository(source["url"], suite, architecture)
        same = [entry for entry in known if entry.repository == place]
        giving = [entry for entry in same if gives_packages(entry.fields, architecture)]
        lacking = [c for c in components if not any(c in entry.components for entry in giving)]
        if giving and not lacking:
            continue
        options = {"Trusted": "yes"} if source["trusted"] else {}
        if same:
            options = {o: same[0].fields[o.lower()] for o in SHARED if o.lower() in same[0].fields}
        elif key := source["key"]:
            # apt tells a binary key from an armoured one by the file's name.
            path = f"{KEYS}/rackwright-{name}{'.gpg' if key.endswith('.gpg') else '.asc'}"
            files[path], options["Signed-By"] = {"url": key}, path
        stanza = {"Types": "deb", "URIs": source["url"], "Suites": suite}
        stanza |= ({"Components": " ".join(lacking)} if lacking else {}) | options
        stanzas.append("".join(f"{field}: {value}\n" for field, value in stanza.items()))
        known.append(Entry(place, lacking, {k.lower(): value for k, value in stanza.items()}))
    return files | {OURS: "\n".join([HEADING, *stanzas])}


def main() -> None:
    """Run the module, which returns the files to write and changes nothing."""
    module = AnsibleModule(
        argument_spec={"repositories": {"type": "dict", "required": True}}, supports_check_mode=True
    )
    architecture = module.run_command(["dpkg", "--print-architecture"], check_rc=True)[1].strip()
    # A source that the site adds or removes changes what is ours to write.
    watch = f"grep -rs '' {APT}/sources.list {APT}/sources.list.d | sort | cksum"
    files = compose(module.params["repositories"], architecture)
    module.exit_json(changed=False, files=files, watch=[watch])


if __name__ == "__main__":
    main()
