"""Fills the files under `templates/`. A name that a template gets wrong is an error."""

from functools import cache

from jinja2 import Environment, FileSystemLoader, StrictUndefined, select_autoescape

from rackwright.core import assets


@cache
def _environment() -> Environment:
    return Environment(
        loader=FileSystemLoader(assets.locate("templates")),
        autoescape=select_autoescape(["html.j2"]),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )


def fill(template: str, **values: object) -> str:
    """Render a file under `templates/` with these values, and return the text."""
    return _environment().get_template(template).render(values)
