"""Logs JuiceFS's Enterprise client in with no credential on a command line.

Usage: log_in.py [URL ACCOUNT]. The client finds its token and keys in its own configuration file,
and completes that file from the vendor's console. Given a Secret's URL and the folder of a service
account, this then stores the file there, from where the CSI driver and the operator take it.
"""

from __future__ import annotations

import json
import os
import ssl
import subprocess
import sys
import urllib.request
from pathlib import Path

_VARIABLES = {
    "token": "META_PASSWORD",
    "accesskey": "MINIO_ACCESS_KEY",
    "secretkey": "MINIO_SECRET_KEY",
    "accesskey2": "ACCESS_KEY2",
    "secretkey2": "SECRET_KEY2",
}


def log_in(name: str) -> str:
    """Return the client's complete configuration."""
    os.umask(0o077)
    path = Path.home() / ".juicefs" / f"{name}.conf"
    path.parent.mkdir(exist_ok=True)
    given = {key: os.environ[name] for key, name in _VARIABLES.items() if name in os.environ}
    path.write_text(json.dumps(given))
    second = [f"--bucket2={os.environ['BUCKET2']}"] if "BUCKET2" in os.environ else []
    done = subprocess.run(["juicefs", "auth", name, *second], stdin=subprocess.DEVNULL, check=False)
    if done.returncode or path.read_text() == json.dumps(given):
        sys.exit(f"The console did not accept the login to {name}.")
    return path.read_text()


def publish(configuration: str, url: str, account: Path) -> None:
    """Write the configuration into the Secret at this URL."""
    headers = {
        "Authorization": f"Bearer {(account / 'token').read_text()}",
        "Content-Type": "application/merge-patch+json",
    }
    body = json.dumps({"stringData": {"initconfig": configuration}}).encode()
    trust = ssl.create_default_context(cafile=account / "ca.crt")
    trust.verify_flags &= ~ssl.VERIFY_X509_STRICT  # an old EKS authority has no key identifier
    request = urllib.request.Request(url, body, headers, method="PATCH")
    urllib.request.urlopen(request, context=trust, timeout=60).close()


if __name__ == "__main__":
    configuration = log_in(os.environ["NAME"])
    if sys.argv[1:]:
        publish(configuration, sys.argv[1], Path(sys.argv[2]))
