"""Where the roles, playbooks, templates, stacks and policies are, in a checkout or an install."""

from pathlib import Path


def root() -> Path:
    package = Path(__file__).resolve().parent.parent
    return package if (package / "roles").is_dir() else package.parent.parent


def locate(*parts: str) -> Path:
    return root().joinpath(*parts)
