"""Hides the site's own secrets in a switch's differences and error messages."""

import re

_SECRET = re.compile(
    r"""
    ( (?: secret | passw(?:or)?d | pass-?key | passphrase | key-string | shared[-_]key | _cak
        | (?:auth|authentication|digest|api)[-_]?key
        | (?<![\w-]) key | snmp-server\ community | readonly-community(?:-v6)?
        | snmp-server\ (?:host|user) \b .*? \b (?:version|auth)
      )
      "? :? [ \t]+
    ) (?![{\[]\s*$) \S .*
    | ( (?: passkey | password | secret ) ", [ \t]* ) \S .*    # in a JSON patch
    """,
    re.IGNORECASE | re.VERBOSE | re.MULTILINE,
)
_AS_KEY = re.compile(
    r"(?m)^( *)((?:readonly-community(?:-v6)?|community-password|auth-md5|auth-sha):\n)"
    r"(?:\1 +.*\n?)+"
)
"""NVUE uses SNMP's communities and passwords as keys."""


def mask(text: str) -> str:
    """Replace the rest of a line after a word that announces a secret."""
    text = _AS_KEY.sub(r"\1\2\1  (hidden)\n", text)
    return _SECRET.sub(lambda match: f"{match[1] or match[2]}(hidden)", text)
