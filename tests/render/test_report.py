"""The report, in headless Chromium."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from rackwright.core import assets

from support import ROCE, cluster, fleet, gpus, skip_unless_ci

HOSTILE = "</script><script>document.title='run'</script><img src=x onerror=\"document.title='run'\"> {{ 7*7 }}"


@pytest.fixture
def open_report(rackwright, tmp_path):
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        skip_unless_ci("there is no chromium on PATH")
    trouble = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport={"width": 1280, "height": 900})
        expect.set_options(timeout=30_000)
        page.on("pageerror", trouble.append)
        page.on("request", lambda r: r.is_navigation_request() or trouble.append(r.url))

        def visit(spec):
            rackwright("render", spec, "--out=out", "--only=report")
            page.goto((tmp_path / "out/report.html").as_uri())
            return page

        yield visit
        browser.close()
    assert trouble == []


OVERLAPS = """() => [...document.querySelectorAll("[data-cluster]:not([hidden]) .diagram")].flatMap((svg) => {
    svg.closest("details").open = true;
    const texts = [...svg.querySelectorAll("text")].map((t) => [t.textContent, t.getBoundingClientRect()]);
    const apart = (a, b) => a.right <= b.left || b.right <= a.left || a.bottom <= b.top || b.bottom <= a.top;
    return texts.filter(([, a], i) => a.height < 11 || texts.some(([, b], j) => i !== j && !apart(a, b)));
})"""


@pytest.mark.parametrize(
    ("name", "gpu_count", "device", "cables", "drawn"),
    [
        ("superpod", "1,016", "superpod-gpu-127", 13, "16 spine"),
        ("multi-cluster", "3,896", "ascend-one-npu-064", 11, "8 nodes"),
        ("autonomous-driving", "188", "drive-archive-280", 3, "one plane is drawn"),
        ("100k", "100,000", "hall-d-gpu-3796", 11, "11 more pods"),
    ],
)
def test_each_example(open_report, name, gpu_count, device, cables, drawn):
    page = open_report(assets.locate("inventories", name))
    expect(page.locator(".figures dd").first).to_have_text(gpu_count)
    expect(page.locator("#fabric")).to_contain_text(drawn, use_inner_text=True)
    for option in page.locator("#cluster option").all_text_contents():
        page.locator("#cluster").select_option(option, force=True)
        assert page.evaluate(OVERLAPS) == []
        expect(page.locator(".rack h3").first).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 1280

    page.fill("#cables input", device.upper())
    expect(page.locator("#cables tbody tr")).to_have_count(cables)
    page.fill("#addresses input", f"{device} management")
    expect(page.locator("#addresses tbody tr")).to_have_count(1)


def test_a_rack_is_found_by_a_device_or_on_the_floor(open_report, spec):
    page = open_report(spec(fleet(cluster({"gpu": gpus(38, grow_to=40)}, ROCE))))
    page.fill("#rack-search", "a-gpu-038")
    expect(page.locator(".rack").first.locator(".gpu")).to_have_text(["1gpu-037", "9gpu-038"])
    expect(page.locator(".rack").first.locator(".reserved")).to_have_count(2)
    page.click("[data-rack='2']")
    expect(page.locator(".rack h3").first).to_have_text("a-r003")


def test_findings_are_shown_and_spec_text_stays_text(open_report, spec):
    checks = {"waive": {"pue": HOSTILE}}
    design = cluster(
        4, description=HOSTILE, fabrics={"oob": False}, facility={"pue": 2}, checks=checks
    )
    page = open_report(spec(fleet(design, description=HOSTILE)))
    expect(page.locator("#findings h3")).to_have_text("warning no-out-of-band")
    expect(page.get_by_text(HOSTILE)).to_have_count(3)
    assert page.title() == "acme: Rackwright report"
