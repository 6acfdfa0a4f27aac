"""What every page must be."""

import contextlib

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.browser.chromium import NARROW, WIDE

MARKUP = "<img src=x id=planted></script>"
_STICKING_OUT = """[...document.querySelectorAll("body *:not(.table-wrap *)")]
    .filter((element) => element.getBoundingClientRect().right > innerWidth)
    .map((element) => element.outerHTML.slice(0, 120))"""


def assert_usable(page):
    """No serious finding of axe, and no sideways scrolling on a phone."""
    # A click returns once the next page has begun, perhaps before its styles have come.
    page.wait_for_load_state()
    violations = Axe().run(page).response["violations"]
    serious = [
        f"{violation['id']}: {node['html']}"
        for violation in violations
        if violation["impact"] in ("serious", "critical")
        for node in violation["nodes"]
    ]
    assert serious == [], f"{page.url}: {serious}"
    page.set_viewport_size(NARROW)
    width = page.evaluate("document.documentElement.scrollWidth")
    assert width <= NARROW["width"], (
        f"{page.url} is {width} px wide on a phone: {page.evaluate(_STICKING_OUT)}"
    )
    page.set_viewport_size(WIDE)


@contextlib.contextmanager
def expect_passing_text(target, text):
    """The block makes `target` show the text, which may be gone again before anyone could look."""
    shown = target.evaluate_handle("""(it) => {
        const shown = [];
        const note = () => it.checkVisibility() && shown.push(it.textContent);
        new MutationObserver(note).observe(it, { childList: true });
        return shown;
    }""")
    yield
    target.page.wait_for_function("([shown, text]) => shown.includes(text)", arg=[shown, text])


def assert_markup_is_text(region):
    expect(region).to_contain_text(MARKUP, ignore_case=True)
    assert region.page.locator("#planted").count() == 0
