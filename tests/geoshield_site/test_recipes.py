"""The files in deploy/: the units' own commands run a site, behind real Caddy and nginx over HTTPS."""

import configparser
import io
import json
import os
import random
import re
import secrets
import shlex
import shutil
import ssl
import subprocess
import zipfile
from contextlib import closing, contextmanager

import httpx
import pytest
import trustme

from geoshield import wire
from geoshield.agents.archive import MAX_ARCHIVE_BYTES
from tests.harness import servers
from tests.harness.needs import need
from tests.harness.processes import BIN, ROOT, free_port, listening, wait_for
from tests.harness.site import Site, ended

DEPLOY = ROOT / "deploy"
HOST = "geoshield.example.org"
# With these, Caddy asks no authority for a certificate and listens on no port but the site's.
CADDY_ALONE = """{
    admin off
    auto_https off
    ocsp_stapling off
    default_bind 127.0.0.1
}
"""
NGINX_ALONE = """
daemon off;
pid nginx.pid;
events {}
http {
    client_body_temp_path body;
    proxy_temp_path proxy;
    fastcgi_temp_path fastcgi;
    uwsgi_temp_path uwsgi;
    scgi_temp_path scgi;
    access_log off;
    include site.conf;
}
"""


def adapted(name, replacements):
    text = (DEPLOY / name).read_text()
    for old, new in replacements.items():
        assert old in text, f"{name} no longer has {old}"
        text = text.replace(old, str(new))
    return text


def unit_command(name):
    unit = configparser.ConfigParser(interpolation=None)
    unit.read_string(adapted(f"systemd/geoshield-{name}.service", {"/opt/geoshield/bin": BIN}))
    return shlex.split(unit["Service"]["ExecStart"].replace("%H", "host"))


def test_systemd_accepts_the_units(tmp_path):
    need(shutil.which("systemd-analyze"), "systemd-analyze is not on the PATH")
    for unit in DEPLOY.glob("systemd/*.service"):
        (tmp_path / unit.name).write_text(adapted(unit, {"/opt/geoshield/bin": BIN}))
    shutil.copy(DEPLOY / "systemd/geoshield.target", tmp_path)
    done = subprocess.run(["systemd-analyze", "verify", *tmp_path.iterdir()], capture_output=True, text=True)
    # An unknown key is only a warning.
    assert (done.returncode, [line for line in done.stderr.splitlines() if "geoshield" in line]) == (0, [])


@pytest.fixture(scope="module")
def public():
    need(servers.installed() and shutil.which("bwrap"), "needs PostgreSQL, Redis and bubblewrap")
    need(os.geteuid() == 0, "geoshield-manage is for root")
    with Site(servers=True) as site:
        # The proxies' users must reach the maintenance page.
        site.folder.chmod(0o755)
        site.public_port, site.notices = free_port(), site.folder / "maintenance"
        site.notices.mkdir(mode=0o755)
        site.public_url = f"https://127.0.0.1:{site.public_port}"
        shipped = dict(re.findall(r"^(\w+)=(.*)", adapted("systemd/geoshield.env", {}), re.MULTILINE))
        own = {
            **{name: site.env[name] for name in ("DATABASE_URL", "REDIS_URL", "GEOSHIELD_DATA_DIR")},
            "SITE_URL": site.public_url,
            "SECRET_KEY": secrets.token_hex(32),
            "GEOSHIELD_BACKUP_DIR": str(site.folder / "data/backups"),
        }
        assert own.keys() <= shipped.keys()
        settings = {
            **shipped,
            **own,
            "GEOSHIELD_SANDBOX": "on",
            "GEOSHIELD_MAINTENANCE_DIR": str(site.notices),
        }
        (site.folder / "env").write_text("".join(f"{name}='{value}'\n" for name, value in settings.items()))
        paths = {"/etc/geoshield.env": site.folder / "env", "/opt/geoshield/bin": BIN}
        script = adapted("systemd/geoshield-manage", {**paths, "--user geoshield": "--user root"})
        (site.folder / "geoshield-manage").write_text(script)

        authority = trustme.CA()
        authority.cert_pem.write_to_path(site.folder / "ca.pem")
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(
            site.folder / "site.pem"
        )

        prepared = site.run(*unit_command("prepare"), **settings)
        site.login = dict(re.findall(r"(Email|Password): +(\S+)", prepared.stdout))
        site.env.update(settings)
        site.units = {
            name: site.spawn(*(word.replace(":7860", f":{site.port}") for word in unit_command(name)))
            for name in ("web", "worker", "uploads", "sweeper")
        }
        site.units["web"].wait_for(lambda: listening(site.port), "the web server listened")
        yield site
        assert [process.stop() for process in site.units.values()] == [0] * 4


def caddy(site, upstream):
    pem = site.folder / "site.pem"
    changes = {"/var/lib/geoshield-maintenance": site.notices, "\troot *": f"\ttls {pem} {pem}\n\troot *"}
    (site.folder / "Caddyfile").write_text(CADDY_ALONE + adapted("Caddyfile", changes))
    homes = dict.fromkeys(("XDG_DATA_HOME", "XDG_CONFIG_HOME"), str(site.folder))
    return site.spawn("caddy", "run", "--config", "Caddyfile", GEOSHIELD_UPSTREAM=upstream, **homes)


def nginx(site, upstream):
    changes = {
        "/var/lib/geoshield-maintenance": site.notices,
        f"/etc/letsencrypt/live/{HOST}/fullchain.pem": site.folder / "site.pem",
        f"/etc/letsencrypt/live/{HOST}/privkey.pem": site.folder / "site.pem",
        "127.0.0.1:7860": upstream,
        "listen 80": f"listen 127.0.0.1:{free_port()}",
        "listen 443": f"listen 127.0.0.1:{site.public_port}",
    }
    (site.folder / "site.conf").write_text(adapted("nginx.conf", changes))
    (site.folder / "nginx.conf").write_text(NGINX_ALONE)
    return site.spawn("nginx", "-p", site.folder, "-c", site.folder / "nginx.conf", "-e", "stderr")


@contextmanager
def behind(proxy, site, port):
    need(shutil.which(proxy.__name__), f"{proxy.__name__} is not on the PATH")
    wait_for(lambda: not listening(site.public_port), "the port to be free")
    trusting = ssl.create_default_context(cafile=site.folder / "ca.pem")
    with closing(proxy(site, f"127.0.0.1:{port}")) as process:
        process.wait_for(lambda: listening(site.public_port), "the proxy listened")
        with httpx.Client(base_url=site.public_url, verify=trusting, timeout=120, trust_env=False) as web:
            yield web


def agent_archive(name, padding):
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as files:
        files.writestr("mine.py", f"def act(request):\n    return {{'action': 'ignore'}}  # {name}\n")
        files.writestr("weights.bin", random.Random(0).randbytes(padding))
    return archive.getvalue()


@pytest.mark.slow
@pytest.mark.parametrize("proxy", [caddy, nginx])
def test_a_competition_works_through_the_proxy(public, proxy):
    site, name = public, proxy.__name__
    site.load_round(f"""
        slug = "{name}"
        title = "Behind {name}"
        kind = "open"
        opens = 2020-01-01T00:00:00Z
        tasks = ["triage/1"]
        episodes_per_task = 4
    """)
    token = site.add_team(name).token
    with behind(proxy, site, site.port) as web:
        wait_for(lambda: web.get("/ready").is_success, "the site to be ready")
        form = web.get("/accounts/login/", headers={"X-Forwarded-Proto": "http", "X-Request-ID": "made-up"})
        assert "Secure" in form.headers["Set-Cookie"] and form.headers["X-Request-ID"] != "made-up"
        fields = {"login": site.login["Email"], "password": site.login["Password"]}
        fields["csrfmiddlewaretoken"] = re.search(r'csrfmiddlewaretoken" value="(\w+)', form.text)[1]
        assert web.post("/accounts/login/", data=fields, headers={"Origin": site.public_url}).is_redirect
        wait_for(lambda: "read back whole" in web.get("/organize").raise_for_status().text, "a backup")
        web.cookies.clear()

        batch = json.dumps({"episodes": [{"task_id": 1, "seed": seed} for seed in range(256)]})
        largest = batch.ljust(wire.MAX_BATCH_BYTES)
        results = web.post("/envs/triage/batch/reset", content=largest).raise_for_status().json()["results"]
        assert [result["seed"] for result in results] == list(range(256))

        kit = {"GEOSHIELD_URL": site.public_url, "GEOSHIELD_TOKEN": token}
        kit["SSL_CERT_FILE"] = str(site.folder / "ca.pem")
        connected = site.run("geoshield", "submit", "--agent", "rules", "--round", name, **kit)
        assert connected.returncode == 0, connected.stdout + connected.stderr
        assert len(web.get(f"/api/v1/rounds/{name}/leaderboard").json()["results"]) == 1

        web.base_url, web.headers["Authorization"] = f"{site.public_url}/api/v1", f"Bearer {token}"
        uploads = f"/uploads?spec=mine:act&round={name}"
        # The site's own refusal shows that the largest body has reached it.
        refused = web.post(uploads, content=b"x" * MAX_ARCHIVE_BYTES)
        assert (refused.status_code, "zip" in refused.text) == (400, True), refused.text
        uploaded = web.post(uploads, content=agent_archive(name, 2 * 2**20)).raise_for_status().json()
        assert ended(web, uploaded["check"]["id"])["status"] == "finished"
    assert f"submission {uploaded['check']['id']} started" in site.units["uploads"].output()


@pytest.mark.slow
def test_the_proxies_answer_for_a_stopped_site(public):
    def manage(*arguments):
        done = public.run("sh", "geoshield-manage", "maintenance", *arguments, GEOSHIELD_MAINTENANCE_DIR="")
        assert done.returncode == 0, done.stderr

    manage("start", "--minutes", "30", "--message", "We are upgrading.")
    for proxy in (caddy, nginx):
        with behind(proxy, public, public.port) as web:
            for method in ("GET", "POST"):
                page = web.request(method, "/rounds/practice", headers={"Accept": "text/html,*/*"})
                assert (page.status_code, page.headers["Cache-Control"]) == (503, "no-store")
                assert "text/html" in page.headers["Content-Type"] and "should be back at" in page.text
                reply = web.request(method, "/api/v1/rounds")
                assert (reply.status_code, reply.headers["Retry-After"]) == (503, "30")
                assert reply.json()["detail"].endswith("UTC. We are upgrading.")
    manage("end")
    for proxy in (caddy, nginx):
        with behind(proxy, public, free_port()) as web:
            reply = web.post("/api/v1/rounds")
            assert (reply.status_code, "not answering just now" in reply.text) == (503, True)
