import io

import pytest
from django.contrib.auth.hashers import get_hasher
from django.core.management import CommandError, call_command
from django.db import connection

from accounts.models import User
from tests.factories import PASSWORD


@pytest.mark.django_db(transaction=True)
def test_no_password_is_hashed_inside_a_transaction(monkeypatch, client, settings):
    hasher, in_transaction = type(get_hasher()), []
    encode = hasher.encode

    def noted(*args, **kwargs):
        in_transaction.append(connection.in_atomic_block)
        return encode(*args, **kwargs)

    def manage(*arguments):
        call_command(*arguments, stdout=io.StringIO())

    monkeypatch.setattr(hasher, "encode", noted)
    passwords = {"password1": PASSWORD, "password2": PASSWORD}
    steps = [
        lambda: manage("prepare", "--demo"),
        lambda: client.post("/accounts/signup/", {"email": "a@example.org", **passwords}),
        lambda: client.post("/accounts/password/change/", {"oldpassword": PASSWORD, **passwords}),
        lambda: client.post("/accounts/data/", {"act": "delete", "proof": PASSWORD}),
        lambda: client.post("/accounts/signup/", {"email": "a@example.org", **passwords}),
        lambda: manage("addteam", "Owls", "--email", "a@example.org", "--email", "b@example.org"),
        lambda: manage("addorganizer", "c@example.org"),
    ]
    for number, step in enumerate(steps):
        in_transaction.clear()
        step()
        assert set(in_transaction) == {False}, number

    settings.GEOSHIELD_TEAM_SIZE = 1
    with pytest.raises(CommandError, match="is full"):
        manage("addteam", "Kites", "--email", "d@example.org", "--email", "e@example.org")
    assert not User.objects.filter(email="d@example.org").exists()
