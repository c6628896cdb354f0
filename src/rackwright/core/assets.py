"""Where the roles, playbooks, templates, stacks and policies are, in a checkout or an install."""

from pathlib import Path


def root() -> Path:
    """Return the folder that holds `roles/` and its siblings: the package, or the checkout."""
    package = Path(__file__).resolve().parent.parent
    return package if (package / "roles").is_dir() else package.parent.parent


def locate(*parts: str) -> Path:
    """Return the path of a shipped file or folder, such as `locate("roles", "base")`."""
    return root().joinpath(*parts)
