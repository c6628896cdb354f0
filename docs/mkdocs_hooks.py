"""Adds the roles' READMEs to the built manual.

Links in the Markdown are relative paths of the repository, so that they work in an editor and on a
git host. These hooks translate each one to its place in the built site.
"""

import posixpath
import re
from pathlib import Path

from mkdocs.structure.files import File

REPOSITORY = Path(__file__).parent.parent
RELATIVE_LINK = re.compile(r"(?<=\]\()(?!\w+:)[^)#\s]+")


def on_files(files, config):
    for readme in sorted(REPOSITORY.glob("roles/*/README.md")):
        uri = readme.relative_to(REPOSITORY).as_posix()
        files.append(File.generated(config, uri, abs_src_path=str(readme)))
    return files


def on_page_markdown(markdown, page, **_):
    folder = posixpath.dirname(page.file.src_uri)
    source_folder = folder if folder.startswith("roles/") else f"docs/{folder}"

    def in_site(link):
        target = posixpath.normpath(posixpath.join(source_folder, link[0]))
        return posixpath.relpath(target.removeprefix("docs/"), folder or ".")

    return RELATIVE_LINK.sub(in_site, markdown)
