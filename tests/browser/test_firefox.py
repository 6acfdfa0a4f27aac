"""The main ways of losing or repeating work, in Firefox. Playwright cannot drive Debian's build of it."""

import contextlib
import re
import shutil
import uuid

import pytest
from selenium import webdriver
from selenium.common import WebDriverException
from selenium.webdriver import ActionChains
from selenium.webdriver.common.by import By

from tests.factories import PASSWORD
from tests.harness.needs import need
from tests.harness.processes import wait_for
from tests.harness.proxy import Proxy
from tests.submissions.rows import NEVER_CALLED

pytestmark = pytest.mark.slow

# `release` lets the page's requests go, and returns how many it has made.
HOLD_REQUESTS = """
const [send, gate, made] = [window.fetch, Promise.withResolvers(), []];
window.fetch = (...request) => (made.push(request), gate.promise.then(() => send(...request)));
window.release = () => (gate.resolve(), made.length);
"""
CLICK_AGAIN_AT_ONCE = """
const click = new MouseEvent("click", { detail: 2, bubbles: true, cancelable: true });
arguments[0].dispatchEvent(Object.defineProperty(click, "timeStamp", { value: 0 }));
"""


@pytest.fixture(scope="module")
def firefox():
    binary, driver = shutil.which("firefox-esr") or shutil.which("firefox"), shutil.which("geckodriver")
    need(binary and driver, "no Firefox or no geckodriver on the PATH")
    options = webdriver.FirefoxOptions()
    options.add_argument("-headless")
    options.binary_location = binary
    options.set_preference("network.proxy.type", 0)
    with webdriver.Firefox(options, webdriver.FirefoxService(driver)) as browser:
        browser.implicitly_wait(60)
        yield browser


class Network(Proxy):
    """A proxy that refuses every connection while it is `down`."""

    down = False

    async def _serve(self, from_client, to_client):
        if self.down:
            to_client.transport.abort()
        else:
            await super()._serve(from_client, to_client)

    @contextlib.contextmanager
    def cut(self):
        self.down = True
        self.reset()
        yield
        self.down = False


@pytest.fixture
def network(site):
    with contextlib.closing(Network(site.url)) as proxy:
        yield proxy


def find(firefox, selector):
    return firefox.find_element(By.CSS_SELECTOR, selector)


def expect_text(firefox, selector, text):
    read = "return document.querySelector(arguments[0])?.textContent"
    # Firefox also returns nothing from a script whose page is replaced while it runs.
    wait_for(lambda: text in (firefox.execute_script(read, selector) or ""), f"{text!r} in {selector}")


def test_the_dashboard_keeps_an_episode_and_its_order(firefox, network):
    address = f"{network.url}/dashboard?env=crisis&task=1&seed=1"
    firefox.get(address)
    expect_text(firefox, "#clock", "Step 0 of")
    dispatch = find(firefox, "#orders .primary")
    firefox.execute_script("arguments[0].scrollIntoView({block: 'center'})", dispatch)
    # The driver may leave any time between two clicks, so the reply waits for both. A third follows it.
    firefox.execute_script(HOLD_REQUESTS)
    ActionChains(firefox).double_click(dispatch).perform()
    assert firefox.execute_script("return release()") == 1
    expect_text(firefox, "#clock", "Step 1 of")
    assert firefox.execute_script(f"{CLICK_AGAIN_AT_ONCE} return release()", dispatch) == 1
    find(firefox, "#broadcast").send_keys("Stay indoors")
    with network.cut():
        dispatch.click()
        expect_text(firefox, "#alert", "connection to the server is lost")
        with pytest.raises(WebDriverException, match="error page"):
            firefox.refresh()
    firefox.get(address)
    expect_text(firefox, "#clock", "Step 1 of")
    assert find(firefox, "#broadcast").get_property("value") == "Stay indoors"


def test_a_form_whose_reply_is_lost_acts_once_and_its_secret_outlives_reload_and_back(firefox, network):
    def send(path, **fields):
        firefox.get(network.url + path)
        for name, value in fields.items():
            find(firefox, f"main [name={name}]").send_keys(value)
        find(firefox, "main form button.primary, main form [type=submit]").click()

    name = uuid.uuid4().hex
    send("/accounts/signup/", email=f"{name}@example.org", password1=PASSWORD, password2=PASSWORD)
    expect_text(firefox, "main", "Create the team")
    send("/portal/team", name=name)
    expect_text(firefox, "main", "You are the captain")

    firefox.get(f"{network.url}/portal/agents/new")
    find(firefox, "[name=name]").send_keys("Scout")
    find(firefox, "[name=url]").send_keys(NEVER_CALLED)
    unanswered = network.once(re.compile(rb"name=Scout"), lambda link: link.silence())
    click, register = "setTimeout(() => arguments[0].click())", find(firefox, "main button.primary")
    firefox.execute_script(click, register)
    wait_for(unanswered.is_set, "the form to be sent")
    firefox.execute_script(click, register)
    expect_text(firefox, "main", "whsec_")
    secret = find(firefox, ".command code").text
    firefox.refresh()
    firefox.get(f"{network.url}/portal")
    assert len(firefox.find_elements(By.CSS_SELECTOR, "#agents h3")) == 1
    firefox.back()
    expect_text(firefox, "main", secret)
