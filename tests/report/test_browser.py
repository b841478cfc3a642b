import shutil

import pytest
from playwright.sync_api import sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs Chromium on PATH")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-quic"])


@pytest.mark.parametrize(("kind", "n_figures"), [("two", 10), ("many", 10), ("number", 6)])
def test_the_report_in_chromium(browser, table, fit, tmp_path, kind, n_figures):
    frame, report = table(kind), tmp_path / "report.html"
    fit(tmp_path, frame, "--report", report)
    page, requests, complaints = browser.new_page(offline=True), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", complaints.append)
    page.goto(report.as_uri())

    for width in (1280, 360):
        page.set_viewport_size({"width": width, "height": 800})
        boxes = [figure.bounding_box() for figure in page.locator("figure svg").all()]
        assert len(boxes) == n_figures
        assert all(box["width"] > 300 and box["height"] > 200 for box in boxes)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert requests == [report.as_uri()]
    assert complaints == []

    assert page.title() == page.inner_text("h1") == "Predicting <u>y</u>"
    assert page.locator("b, i, u, script").count() == 0
    labels = [] if kind == "number" else frame["<u>y</u>"].unique()
    in_figures = page.locator("svg text").all_text_contents()
    assert {*frame.columns[:3], *frame["<b>x</b>"], *labels} <= set(in_figures)
    assert set(frame.columns[:3]) <= set(page.locator("td").all_text_contents())
    assert page.inner_text(".summary .name") == "收入"
    assert page.inner_text("#suspects td") == "8"
