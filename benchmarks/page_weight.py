"""What a first visit downloads, with an empty cache: `python -m benchmarks.page_weight`.

Chromium loads each page from a real site. Every response counts, with its headers: the page, styles,
scripts, fonts, images and the dashboard's calls to the API. Exits 1 where a page is over the target.
"""

from rich.console import Console
from rich.table import Table

from tests.browser.chromium import chromium, new_page
from tests.harness.site import Site

TARGET_BYTES = 200_000
PAGES = {
    "Landing page": ("/", ".radar"),
    "Dashboard, triage": ("/dashboard?env=triage&task=3&seed=1", ".sector"),
    "Dashboard, crisis": ("/dashboard?env=crisis&task=4&seed=1", ".map"),
    "Dashboard, watch": ("/dashboard?env=watch&task=3&seed=1", ".theatre"),
}


def response_sizes(page, path, landmark):
    requests = []
    page.on("requestfinished", lambda request: requests.append(request))
    page.goto(path)
    page.wait_for_selector(landmark)
    page.wait_for_load_state("networkidle")
    sizes = [request.sizes() for request in requests]
    return [size["responseHeadersSize"] + size["responseBodySize"] for size in sizes]


def main():
    table = Table("Page", "Requests", "Transferred", "Target", title="First visit")
    totals = []
    with Site() as site, chromium() as browser:
        site.python("from rounds.first_rounds import open_first_rounds; open_first_rounds()")
        site.start_web()
        for name, (path, landmark) in PAGES.items():
            sizes = response_sizes(new_page(browser, site.url), path, landmark)
            totals.append(sum(sizes))
            table.add_row(
                name, str(len(sizes)), f"{sum(sizes) / 1000:.0f} kB", f"< {TARGET_BYTES // 1000} kB"
            )
    Console().print(table)
    raise SystemExit(max(totals) >= TARGET_BYTES)


if __name__ == "__main__":
    main()
