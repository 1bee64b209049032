"""The page as a real browser lays it out."""

import base64
import re

import pytest

# What sticks out of the window, and the plots whose labels are too small to read.
OVERFLOWING = """[...document.querySelectorAll('main *')].filter(each => {
    const box = each.getBoundingClientRect();
    const drawn = each.closest('svg') === null || each.tagName === 'text';
    return drawn && box.width && (box.left < -1 || box.right > innerWidth + 1);
}).map(each => each.outerHTML.slice(0, 120))"""
SMALLEST_LABEL = """Math.min(...[...document.querySelectorAll('svg text')].map(
    each => parseFloat(getComputedStyle(each).fontSize) * each.ownerSVGElement.getScreenCTM().a
))"""


@pytest.mark.parametrize("name", ["searched", "comparison", "hostile", "hostile_terms"])
def test_the_page_fits_a_laptop_and_a_phone_and_asks_for_nothing(name, browser, request, tmp_path):
    path = tmp_path / "report.html"
    request.getfixturevalue(name).report(path)
    for width in (1280, 700, 360):
        browser.open(path, width)
        assert browser.evaluate("document.documentElement.scrollWidth") <= width
        assert browser.evaluate(OVERFLOWING) == []
        assert browser.evaluate(SMALLEST_LABEL) >= 7.5
        asked = {each["request"]["url"] for each in browser.heard("Network.requestWillBeSent")}
        assert {url for url in asked if not url.startswith("data:")} == {path.as_uri()}
        assert browser.heard("Log.entryAdded") == []


def test_names_are_shown_and_never_run(browser, hostile, hostile_names, tmp_path):
    hostile.report(tmp_path / "report.html")
    browser.open(tmp_path / "report.html", 1280)
    assert browser.evaluate("document.title") == "Predicting </title><i>$y$"
    assert browser.evaluate("document.querySelectorAll('script, img, i').length") == 0
    shown = browser.evaluate("document.querySelector('table.drivers').innerText")
    assert all(name[:30] in shown for name in hostile_names)
    drawn = browser.evaluate("[...document.querySelectorAll('svg text')].map(t => t.textContent)")
    assert {r"$\foo$", "[/b]", "it's", "Actual </title><i>$y$"} <= set(drawn)


def test_it_prints_on_a_few_pages(browser, lasso, tmp_path):
    lasso.report(tmp_path / "report.html")
    browser.open(tmp_path / "report.html", 1280)
    pdf = base64.b64decode(browser.call("Page.printToPDF")["data"])
    assert 2 <= len(re.findall(rb"/Type /Page\b", pdf)) <= 5
