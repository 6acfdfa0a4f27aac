import re
from io import BytesIO

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from PIL import Image

from accounts.models import User
from accounts.password_links import link_for
from event import pictures
from event.editing import save_page
from event.models import Page, Picture, TermsAcceptance
from geoshield.errors import RequestError
from organize import erasure
from organize.personal_data import data_of
from rounds.markdown import render_markdown
from tests.event.drawing import SVG, picture
from tests.factories import PASSWORD, api_client, make_round, make_team, make_user, signed_in
from tests.organize.reviewing import Review, hidden_fields

pytestmark = pytest.mark.django_db
SIGN_UP = {"email": "new@example.org", "password1": PASSWORD, "password2": PASSWORD}


def test_an_organizer_writes_orders_and_deletes_pages(organizer, act, client):
    for slug, place in (("faq", 2), ("prizes", 1), ("hidden", "")):
        act("/organize/event/new-page", "save", slug=slug, title=slug, text="**Hi**", menu_position=place)
    assert re.findall(r'href="/pages/(\w+)"', client.get("/").text) == ["prizes", "faq"]
    assert "<strong>Hi</strong>" in client.get("/pages/hidden").text
    assert "Another page has" in act("/organize/event/new-page", "save", slug="FAQ", title="x", text="x")
    assert "<em>new</em>" in organizer.post("/organize/preview", {"text": "*new*"}).text
    Review(organizer, "/organize/event/pages/faq", "delete").confirm()
    assert client.get("/pages/faq").status_code == 404 and "/pages/faq" not in client.get("/").text


def test_a_page_that_another_has_changed_is_not_overwritten_unseen(organizer, act):
    save_page("faq", "FAQ", "First", None, None)
    path = "/organize/event/pages/faq"
    seen = hidden_fields(organizer.get(path).text)["seen"]
    save_page("faq", "FAQ", "Theirs", None, None)
    refused = act(path, "save", title="FAQ", text="Mine", seen=seen)
    assert "has just changed" in refused and "Mine</textarea>" in refused
    assert Page.objects.get().text == "Theirs"
    act(path, "save", title="FAQ", text="Mine", seen=hidden_fields(refused)["seen"])
    assert Page.objects.get().text == "Mine"


def test_a_rounds_description_shows_an_uploaded_picture(organizer, act, client):
    file = SimpleUploadedFile("the]map.png", picture())
    markdown = organizer.post("/organize/event/pictures", {"file": file}).json()["markdown"]
    stored, round = Picture.objects.get(), make_round(description=markdown)
    assert f'<img src="{stored.url}" alt="the map">' in client.get(f"/rounds/{round.slug}").text
    assert f"the round {round.slug}" in act("/organize/event", "delete_picture", picture=stored.pk)
    round.delete()
    act("/organize/event", "delete_picture", picture=stored.pk)
    assert client.get(stored.url).status_code == 404


def test_a_picture_from_elsewhere_is_a_link_with_no_stray_mark():
    html = render_markdown("![A map](https://example.org/map.png)")
    assert re.fullmatch(r'<p><a href="https://example.org/map.png"[^>]*>A map</a></p>\n', html)
    assert "<img" not in render_markdown("![a](/organize/export) ![b](/static/../organize/export.png)")


def test_only_a_photos_pixels_are_kept_and_they_are_upright():
    exif = Image.Exif()
    exif.update({0x0112: 6, 0x010E: "<script>"})
    photo = picture("JPEG", (4000, 1000), exif=exif, comment="<script>") + b"<script>"
    stored = pictures.add_picture(photo, "photo.html", None)
    assert stored.pk.endswith(".jpg") and b"<script>" not in stored.content
    assert Image.open(BytesIO(stored.content)).size == (500, 2000)


def test_an_animation_keeps_its_frames():
    moving = picture("GIF", save_all=True, append_images=[Image.new("RGB", (40, 20), "blue")], duration=200)
    assert Image.open(BytesIO(pictures.add_picture(moving, "a.gif", None).content)).n_frames == 2


def test_an_svg_is_served_so_that_nothing_in_it_can_run(client):
    drawing = '<?xml-stylesheet type="text/xsl" href="#x"?>' + SVG.format("")
    reply = client.get(pictures.add_picture(drawing.encode(), "logo.svg", None).url)
    assert (reply["Content-Type"], reply["X-Content-Type-Options"]) == ("image/svg+xml", "nosniff")
    assert {"sandbox", "default-src 'none'"} <= set(reply["Content-Security-Policy"].split("; "))
    assert b"circle" in reply.content and b"xsl" not in reply.content


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (SVG.format("<script>alert(1)</script>").encode(), "with a script"),
        (SVG.format('<g onLoad="alert(1)"/>').encode(), "with a script"),
        (SVG.format('<a href="java&#10;script:alert(1)"/>').encode(), "with a script"),
        (b"<html><script>alert(1)</script></html>", "is not a whole"),
        (b"GIF89a=1;alert(1)", "is not a whole|pixels"),
        (picture(size=(400, 400))[:200], "is not a whole"),
        (b"", "is not a whole"),
        (picture(size=(1001, 1000)), "pixels"),
        (bytes(pictures.MAX_BYTES + 1), "10 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_plain_picture_is_refused(data, message, monkeypatch):
    monkeypatch.setattr(pictures, "MAX_PIXELS", 1_000_000)
    with pytest.raises(RequestError, match=message):
        pictures.add_picture(data, "a.png", None)


@pytest.fixture
def terms():
    save_page("terms", "Terms", "Play fair.", None, None)
    save_page("privacy", "Privacy notice", "We keep your address.", None, None)


def is_asked(client):
    return client.get("/portal/team").get("Location", "").startswith("/accounts/terms/")


def test_without_terms_sign_up_asks_for_none(client):
    assert "accept_terms" not in client.get("/accounts/signup/").text
    client.post("/accounts/signup/", SIGN_UP)
    assert client.get("/portal/team").status_code == 200


def test_sign_up_needs_the_terms_as_they_stand_and_records_them(client, terms):
    page = client.get("/accounts/signup/").text
    assert page.partition("<footer")[0].count('href="/pages/') == 2
    assert "You must accept" in client.post("/accounts/signup/", SIGN_UP).text
    save_page("terms", "Terms", "Play very fair.", None, None)
    ticked = {**SIGN_UP, "accept_terms": "on", "terms_shown": hidden_fields(page)["terms_shown"]}
    page = client.post("/accounts/signup/", ticked).text
    assert "has changed since" in page and not User.objects.exists()
    client.post("/accounts/signup/", {**ticked, "terms_shown": hidden_fields(page)["terms_shown"]})
    assert client.get("/portal/team").status_code == 200
    user = User.objects.get()
    texts = [each["text"] for each in data_of(user)["accepted_terms"]]
    assert texts == ["Play very fair.", "We keep your address."]
    erasure.erase(user, None)
    assert not TermsAcceptance.objects.exists()


def test_an_account_that_an_organizer_made_is_asked_before_it_takes_part(client, terms):
    user = User.objects.create_user("listed@example.org", None)
    reply = client.post(link_for(user, ""), {"password1": PASSWORD, "password2": PASSWORD}, follow=True)
    assert "Play fair." in reply.text and "We keep your address." in reply.text
    client.post("/portal/team", {"act": "create", "name": "Early"})
    assert User.objects.get().team is None and is_asked(client)
    assert client.get("/accounts/data/").status_code == client.get("/").status_code == 200
    assert client.post("/accounts/terms/").status_code == 200 and is_asked(client)
    assert client.post("/accounts/terms/?next=/portal/team", {"accept_terms": "on"}).url == "/portal/team"
    assert not is_asked(client)
    assert client.get("/accounts/terms/?next=//example.org").url == "/portal"


def test_new_terms_are_accepted_again_but_stop_no_agent(terms, organizer):
    user = make_team().captain
    member = signed_in(user)
    member.post("/accounts/terms/", {"accept_terms": "on"})
    save_page("terms", "Terms", "Play fair!", None, None, minor=True)
    assert not is_asked(member)
    save_page("terms", "Terms", "Share your code.", None, None)
    page = member.get("/portal", follow=True).text
    assert "Share your code." in page and "We keep your address." not in page
    assert api_client(user).get("/api/v1/team").status_code == 200
    assert not is_asked(organizer) and is_asked(signed_in(make_user()))
