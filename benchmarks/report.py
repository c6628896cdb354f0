"""How long the report of inventories/100k takes to open. Needs Chromium. Exits 1 over 3 s."""

import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from rackwright.core import assets

from measure import RACKWRIGHT, once, verdict

RUNS = 3
PAINTED = "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"


def visit(playwright, path):
    """In a new browser each time, so that nothing is cached."""
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_page(viewport={"width": 1280, "height": 900})
    started = time.perf_counter()
    page.goto(path.as_uri())
    page.wait_for_selector(".rack")
    page.evaluate(PAINTED)
    opened = time.perf_counter()
    page.fill("#cables input", "hall-d-gpu-3796")
    page.wait_for_selector("#cables td:text-is('hall-d-gpu-3796')")
    searched = time.perf_counter()
    browser.close()
    return opened - started, searched - opened


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        spec = assets.locate("inventories", "100k")
        render = once([RACKWRIGHT, "render", spec, "--out", folder, "--only", "report"])
        report = Path(folder, "report.html")
        print(f"100k: rendered in {render.seconds:.1f} s, {report.stat().st_size / 10**6:.1f} MB")
        runs = [visit(playwright, report) for _ in range(RUNS)]
        opens, searches = map(statistics.median, zip(*runs, strict=True))
        print(f"  the first search of the cables takes {searches:.2f} s")
        sys.exit(not verdict(f"opens in {opens:.2f} s; the limit is 3 s", opens < 3))
