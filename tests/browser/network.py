"""A slow or broken network between a page and the site."""

import contextlib
import itertools


@contextlib.contextmanager
def offline(page):
    page.may_fail_requests = True
    page.context.set_offline(True)
    yield
    page.context.set_offline(False)


def lose_next_reply(page, pattern):
    """The site gets the request and acts on it."""

    def lose(route):
        route.fetch(max_redirects=0)
        route.abort()

    page.may_fail_requests = True
    page.route(pattern, lose, times=1)


@contextlib.contextmanager
def holding_next(page, pattern, after=0):
    """Yields a function that waits for the next such request, which goes on when the block ends.

    The first `after` requests pass. The function returns the route of the one that is held.
    """
    held, numbers = [], itertools.count()

    def hold(route):
        if next(numbers) == after:
            held.append(route)
        else:
            route.fallback()

    # With no `times`, since Playwright lets every held request go once a page's last route has expired.
    page.route(pattern, hold)

    def arrived():
        for _ in range(3000):
            if held:
                return held[0]
            page.wait_for_timeout(20)
        raise TimeoutError(f"no request for {pattern}")

    yield arrived
    held[0].continue_()
