"""The kit in a notebook, with Windows's code pages, and behind Cloudflare or an inspecting proxy."""

import asyncio
import json
import ssl
import subprocess
import sys
import threading
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import trustme
from click.testing import CliRunner
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from geoshield import runner
from geoshield.errors import GeoShieldError
from geoshield.remote import connection
from geoshield_site.cli import main
from tests.harness.network import tls_for_loopback
from tests.harness.processes import BIN
from tests.harness.site import clean_environment

SUBMISSION = {
    **{"id": 7, "status": "finished", "score": None, "error": "Łódź", "page_url": ""},
    **{"episodes_done": 1, "episodes_total": 1, "episodes_failed": 0},
}
KEEPS_A_CLIENT = """
import httpx

session = httpx.AsyncClient(base_url={url!r}, trust_env=False, timeout=60)

async def act(request):
    (await session.get("/")).raise_for_status()
    return {{"action": "ignore"}}
"""


@contextmanager
def serving(statuses=(), tls=None):
    """Answer with these statuses and a page, and from then on with the submission."""
    statuses = iter(statuses)

    class Handler(BaseHTTPRequestHandler):
        protocol_version, wbufsize = "HTTP/1.1", -1

        def do_GET(self):
            status = next(statuses, 200)
            body = json.dumps(SUBMISSION).encode() if status == 200 else b"<html>"
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http{'s' if tls else ''}://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def status(url, **variables):
    env = {"GEOSHIELD_URL": url, "GEOSHIELD_TOKEN": "token", "no_proxy": "*", **variables}
    return CliRunner().invoke(main, ["status", "7", "--wait"], env=env)


@pytest.mark.parametrize("in_a_notebook", [False, True])
@pytest.mark.parametrize("command", ["play", "benchmark --seeds 6", "benchmark --seeds 6 --concurrency 3"])
def test_an_async_agent_keeps_its_client(tmp_path, monkeypatch, command, in_a_notebook):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def run():
        tasks = [] if command == "play" else ["--task", "triage/1"]
        return CliRunner().invoke(main, [*command.split(), *tasks, "--agent", "keeps_a_client:act"])

    async def cell():
        return run()

    with serving() as url:
        (tmp_path / "keeps_a_client.py").write_text(KEEPS_A_CLIENT.format(url=url))
        result = asyncio.run(cell()) if in_a_notebook else run()
    del sys.modules["keeps_a_client"]
    assert result.exit_code == 0, result.output


def test_no_async_agent_stops_or_blocks_the_loop_that_all_share():
    async def fine(request):
        return "action"

    async def exits(request):
        sys.exit()

    async def waits_for_another(request):
        return runner.awaited(asyncio.get_running_loop().create_future())

    with pytest.raises(RuntimeError, match="SystemExit"):
        runner.ask(exits, {})
    with pytest.raises(GeoShieldError, match="await that agent"):
        runner.ask(waits_for_another, {})
    assert runner.ask(fine, {}) == "action"


def test_redirected_output_carries_a_name_that_the_code_page_lacks():
    with serving() as url:
        env = clean_environment(GEOSHIELD_URL=url, GEOSHIELD_TOKEN="token", PYTHONIOENCODING="cp1252")
        done = subprocess.run([BIN / "geoshield", "status", "7"], env=env, capture_output=True)
    assert (done.returncode, "Łódź" in done.stdout.decode()) == (0, True), done.stderr


def test_waiting_outlasts_cloudflares_errors(monkeypatch):
    monkeypatch.setattr(connection, "_FIRST_PAUSE_SECONDS", 0)
    with serving([520, 521, 522, 523, 524, 530]) as url:
        assert status(url).exit_code == 0
    with serving([522] * 99) as url:
        assert "is not answering; try again later (HTTP 522)" in status(url).output


def authority_of_a_proxy():
    """Return one with no key usage, which `ssl.create_default_context` refuses from Python 3.13."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name, day = x509.Name.from_rfc4514_string("CN=Inspector"), timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.BasicConstraints(True, None), critical=False)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return trustme.CA.from_pem(certificate.public_bytes(pem), private)


def test_an_inspecting_proxys_authority_is_trusted_once_named(tmp_path, monkeypatch):
    def as_from_3_13(*arguments, **options):
        context = create_default_context(*arguments, **options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    authority, file = authority_of_a_proxy(), tmp_path / "authority.pem"
    create_default_context = ssl.create_default_context
    with serving(tls=tls_for_loopback(authority)) as url:
        monkeypatch.setattr(ssl, "create_default_context", as_from_3_13)
        unnamed, missing = status(url, SSL_CERT_FILE=None), status(url, SSL_CERT_FILE=str(file))
        authority.cert_pem.write_to_path(file)
        named = status(url, SSL_CERT_FILE=str(file))
    assert "not trusted (unable to get local issuer certificate). If your network" in unnamed.output
    assert f"cannot use SSL_CERT_FILE, {file}: No such file" in missing.output
    assert named.exit_code == 0, named.output
