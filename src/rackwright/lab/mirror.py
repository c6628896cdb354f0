"""Serves the lab's apt repositories and its image registry, from folders of plain files."""

import re
import shutil
from collections.abc import Callable, Sequence
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from urllib.parse import unquote, urlsplit

_REGISTRY = re.compile(r"/v2/(?P<name>.+)/(?P<kind>manifests|blobs)/(?P<reference>[^/]+)")
MANIFEST_TYPE = "application/vnd.oci.image.manifest.v1+json"


def serve(folders: Callable[[], Sequence[Path]], port: int) -> None:
    """Serve the folders on every address, all of which are in the lab's network namespace."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_HEAD(self) -> None:
            self._answer()

        def do_GET(self) -> None:
            if file := self._answer():
                with file.open("rb") as content:
                    shutil.copyfileobj(content, self.wfile, 1 << 20)

        def _answer(self) -> Path | None:
            path = unquote(urlsplit(self.path).path)
            if image := _REGISTRY.fullmatch(path):
                by_digest = image["reference"].startswith("sha256:")
                path = f"/{'blobs' if by_digest else 'tags/' + image['name']}/{image['reference']}"
            candidates = [] if ".." in path.split("/") else [Path(f"{f}{path}") for f in folders()]
            file = next((file for file in candidates if file.is_file()), None)
            self.send_response(200 if file or path == "/v2/" else 404)
            self.send_header("Content-Length", str(file.stat().st_size if file else 0))
            if file and image and image["kind"] == "manifests":
                digest = sha256(file.read_bytes()).hexdigest()
                self.send_header("Content-Type", MANIFEST_TYPE)
                self.send_header("Docker-Content-Digest", f"sha256:{digest}")
            self.end_headers()
            return file

        def log_message(self, format: str, *args: object) -> None:
            """Log nothing, since requests would drown the machines' own lines."""

    Thread(target=ThreadingHTTPServer(("", port), Handler).serve_forever, daemon=True).start()
