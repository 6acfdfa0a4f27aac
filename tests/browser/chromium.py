"""The Chromium on the PATH, headless, with its own background traffic switched off."""

import contextlib
import shutil

from playwright.sync_api import expect, sync_playwright

PATIENCE_MS = 60_000
NOT_FOUND = "no Chromium found on the PATH; install it to run the browser tests"
# The headless shell is the same engine without a window's parts, and takes half the processor time.
_NAMES = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
WIDE = {"width": 1440, "height": 900}
NARROW = {"width": 375, "height": 740}


def find_chromium():
    return next(filter(None, map(shutil.which, _NAMES)), None)


@contextlib.contextmanager
def chromium():
    path = find_chromium()
    if path is None:
        raise SystemExit(NOT_FOUND)
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=path,
            args=[
                "--disable-background-networking",
                "--no-proxy-server",
                "--disable-lcd-text",
                "--disable-gpu",
            ],
        )
        with contextlib.closing(browser):
            yield browser


def new_page(browser, base_url, **options):
    """A page with cookies and storage of its own. It keeps still unless told otherwise, which is quicker."""
    context = browser.new_context(
        base_url=base_url, **{"viewport": WIDE, "reduced_motion": "reduce", **options}
    )
    context.set_default_timeout(PATIENCE_MS)
    return context.new_page()
