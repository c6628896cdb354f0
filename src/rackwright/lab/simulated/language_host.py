"""STAND-IN for pulumi-language-python, for a machine where Pulumi's own cannot be had.

It lets a plain `pulumi up` run a Python program on the real engine, using the server that the SDK
has for inline programs. It installs no dependencies and runs no policy packs.
"""

import os
import runpy
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

import grpc
from pulumi.automation._server import LanguageServer
from pulumi.runtime.proto import language_pb2, language_pb2_grpc


class Host(LanguageServer):
    def __init__(self, engine: str) -> None:
        self.engine = engine

    def Run(self, request: Any, context: Any) -> Any:  # noqa: N802
        """Run the project's `__main__.py` as an inline program."""
        os.environ["RACKWRIGHT_PULUMI_ROOT"] = request.info.root_directory
        main = Path(request.info.program_directory, request.info.entry_point, "__main__.py")

        def program() -> None:
            runpy.run_path(str(main), run_name="__main__")

        self.program = program
        request.args[:] = [self.engine]
        return super().Run(request, context)  # type: ignore[no-untyped-call]

    def GetProgramDependencies(self, request: Any, context: Any) -> Any:  # noqa: N802
        """Report that the program has no dependencies."""
        return language_pb2.GetProgramDependenciesResponse()


if __name__ == "__main__":
    server = grpc.server(ThreadPoolExecutor(4))
    language_pb2_grpc.add_LanguageRuntimeServicer_to_server(Host(sys.argv[-1]), server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    print(port, flush=True)
    with suppress(KeyboardInterrupt):  # which is how the engine ends it
        server.wait_for_termination()
