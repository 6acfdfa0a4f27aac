from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from yarl import URL

from geoshield.errors import FieldError
from geoshield.protocol.endpoints import Endpoint, clean_token, clean_url


@pytest.mark.parametrize(
    ("typed", "clean"),
    [
        (" https://agent.example/act?x=1 \n", "https://agent.example/act?x=1"),
        ("HTTP://Agent.Example:8000#top", "HTTP://Agent.Example:8000"),
        ("http://[2001:db8::1]:80/", "http://[2001:db8::1]:80/"),
        ("http://bücher.example/", "http://bücher.example/"),
        ("http://my_agent:8000/", "http://my_agent:8000/"),
    ],
)
def test_urls_as_people_paste_them(typed, clean):
    assert clean_url(typed) == clean


@pytest.mark.parametrize(
    ("typed", "problem"),
    [
        ("agent.example", "http://"),
        ("file:///tmp/agent", "http://"),
        ("http://", "host"),
        ("http://a..example/", "host"),
        ("http://[::1", "host"),
        ("http://[]@", "host"),
        ("http://[::1]@", "host"),
        ("http://agent.example:99999", "port"),
        ("http://agent.example:0", "port"),
        ("http://agent.example/a\r\nX: y", "spaces"),
        ("http://me:word@agent.example", "password"),
        ("http://agent.example/" + "x" * 2000, "2,000"),
    ],
)
def test_a_bad_url_names_its_fault(typed, problem):
    with pytest.raises(FieldError, match=problem):
        clean_url(typed)


@given(st.text(st.sampled_from("a1.:[]%@/\\#?-é。℀\x00")))
def test_whatever_is_accepted_has_a_host(rest):
    with suppress(FieldError):
        assert URL(clean_url(f"http://{rest}")).host


def test_a_token_may_come_with_its_prefix_but_cannot_start_a_header():
    assert clean_token(" Bearer abc \n") == "abc"
    with pytest.raises(FieldError, match="ASCII"):
        clean_token("abc\r\nX: y")


def test_an_endpoint_prints_no_secret():
    assert "hidden" not in repr(Endpoint("http://agent.example/hidden", "hidden", "hidden"))
