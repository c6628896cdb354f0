"""Each stated limit is refused within 2 s, under a memory cap of 1 GB. And how fast `--help` is."""

import io
import re
import resource
import statistics
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

import xlsxwriter

RACKWRIGHT = Path(sys.executable).with_name("rackwright")
HEAD = "version: 1\nname: a\nclusters:\n  a:\n    pools:\n      p:\n        server: cpu-80\n"
OVER = range(200_001)


def workbook():
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        book.add_worksheet().write_column(0, 0, ["name", *(f"n{n}" for n in OVER)])
    return content.getvalue()


def packed():
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", bytes(900_000_000))
    return content.getvalue()


def aliases():
    levels = (f"x-{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 30))
    return "x-0: &a0 [x]\n" + "".join(levels)


CASES = {
    "a spec of 51 MB": ("plan", lambda: "#" * 51_000_000),
    "49 MB of list entries": ("plan", lambda: "x-a: [" + "a," * 24_500_000),
    "100,000 levels": ("plan", lambda: "x-a: " + "[" * 100_000),
    "aliases for 9^29 values": ("plan", aliases),
    "count: 200001": ("plan", lambda: f"{HEAD}        count: 200001"),
    "200,001 listed names": (
        "plan",
        lambda: f"{HEAD}        nodes:\n" + "".join(f"        - n{n}\n" for n in OVER),
    ),
    "200,001 listed records": (
        "plan",
        lambda: (
            f"{HEAD}        nodes:\n"
            + "".join(f"        - {{name: n{n}, rack: r, serial: s{n}}}\n" for n in OVER)
        ),
    ),
    "200,001 rows of CSV": (
        "hosts",
        lambda: "name,rack,serial\n" + "".join(f"n{n},r,s{n}\n" for n in OVER),
    ),
    "200,001 rows of xlsx": ("hosts", workbook),
    "xlsx that unpacks to 900 MB": ("hosts", packed),
    "200,001 lines of inventory": (
        "hosts",
        lambda: "[a]\n" + "".join(f"n{n} rack=r\n" for n in OVER),
    ),
    "200,001 hosts of YAML inventory": (
        "hosts",
        lambda: "a:\n  hosts:\n" + "".join(f"    n{n}:\n      rack: r\n" for n in OVER),
    ),
    "an inventory's range of 10^9": ("hosts", lambda: "[a]\nn[0:999999999]\n"),
}


def run(*words):
    began = time.perf_counter()
    done = subprocess.run(
        [RACKWRIGHT, *words],
        capture_output=True,
        text=True,
        check=False,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9)),
    )
    return time.perf_counter() - began, done


def main():
    seconds = statistics.median(run("--help")[0] for _ in range(9))
    print(f"{seconds:5.2f} s  --help")
    missed = seconds > 0.3
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "input")
        for name, (command, make) in CASES.items():
            path.write_bytes(made.encode() if isinstance(made := make(), str) else made)
            seconds, done = sorted(
                (run(command, path) for _ in range(3)), key=lambda pair: pair[0]
            )[1]
            said = done.stderr.removeprefix(str(path)).partition("\n")[0]
            print(f"{seconds:5.2f} s  {name}{said[:80]}")
            missed |= (
                seconds > 2 or done.returncode != 2 or not re.search("limit|200000", done.stderr)
            )
    sys.exit(missed)


if __name__ == "__main__":
    main()
