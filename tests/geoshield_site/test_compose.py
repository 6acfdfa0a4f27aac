"""docker-compose.yml's own commands and settings, run as plain processes: no Docker engine is needed."""

import json
import re
import secrets
import shutil
import subprocess
from contextlib import closing
from pathlib import Path

import httpx
import pytest
import redis
import yaml

from tests.harness.needs import need
from tests.harness.processes import ROOT, Process, free_port, listening
from tests.harness.servers import Postgres
from tests.harness.site import Site, clean_environment, ended

DOTENV = {
    "SECRET_KEY": secrets.token_hex(32),
    "POSTGRES_PASSWORD": secrets.token_hex(32),
    "SITE_URL": "http://localhost:7860",
    "GEOSHIELD_AGENT_NETWORKS": "127.0.0.0/8",
}


def services(dotenv=DOTENV):
    def value(match):
        return dotenv[match[1]] if match[2] == "?" else dotenv.get(match[1], match[3])

    text = (ROOT / "docker-compose.yml").read_text()
    filled = re.sub(r"\$\{(\w+):([?-])([^}]*)\}", value, text)
    named = yaml.safe_load(filled)["services"]
    for service in named.values():
        service["environment"] = {
            name: str(text or "") for name, text in service.get("environment", {}).items()
        }
    return named


def test_each_documented_setting_reaches_every_process():
    documented = set()
    table = (ROOT / "docs/operate/settings.md").read_text()
    for cell in re.findall(r"^\| (`.*?) \|", table, re.MULTILINE):
        documented.update(re.findall(r"`(\w+)`", cell))
    source = "".join(map(Path.read_text, ROOT.glob("geoshield_site/settings/*.py")))
    read = set(re.findall(r"""(?:variable|positive)\(\s*["']([A-Z_]+)["']""", source))
    # Compose runs the servers itself, the image has its own data directory, and only `up` sets the last.
    own = {"DATABASE_URL", "REDIS_URL", "GEOSHIELD_DATA_DIR", "GEOSHIELD_LOCAL_AGENTS"}
    own |= {"GEOSHIELD_BACKUP_DIR", "GEOSHIELD_MAINTENANCE_DIR"}
    names = (documented | read) - own
    given = {name: f"value-of-{name}" for name in names}
    assert {"WEB_CONCURRENCY", "EMAIL_URL", "GEOSHIELD_LEASE_SECONDS"} <= names

    named = services({**DOTENV, **given})
    sandbox = {"worker": {"GEOSHIELD_SANDBOX": "off"}, "uploads": {"GEOSHIELD_SANDBOX": "on"}}
    for service in ("prepare", "web", "worker", "uploads", "sweeper"):
        passed = {name: named[service]["environment"].get(name) for name in names}
        assert passed == {**given, **sandbox.get(service, {})}


def test_compose_accepts_the_file_and_publishes_only_the_web_port(tmp_path):
    need(shutil.which("docker-compose"), "docker-compose is not on the PATH")
    shutil.copy(ROOT / "docker-compose.yml", tmp_path)
    shutil.copy(ROOT / ".env.example", tmp_path / ".env")

    def config(**variables):
        command = ["docker-compose", "config", "--format", "json"]
        env = clean_environment(**variables)
        return subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)

    assert "set it in .env" in config().stderr
    parsed = json.loads(config(**DOTENV).stdout)["services"]
    assert [name for name, service in parsed.items() if "ports" in service] == ["web"]
    assert parsed["worker"]["environment"] == services()["worker"]["environment"]
    assert [volume["source"] for volume in parsed["sweeper"]["volumes"]] == ["backups"]

    public = {"COMPOSE_PROFILES": "tls,uploads", "GEOSHIELD_BACKUP_DIR": "/mnt/backups"}
    parsed = json.loads(config(**DOTENV, **public).stdout)["services"]
    assert [port["published"] for port in parsed["caddy"]["ports"]] == ["80", "443"]
    assert [name for name, service in parsed.items() if "security_opt" in service] == ["uploads"]
    [backups] = parsed["sweeper"]["volumes"]
    assert (backups["type"], backups["source"]) == ("bind", "/mnt/backups")
    assert backups["target"] == parsed["sweeper"]["environment"]["GEOSHIELD_BACKUP_DIR"]


def test_the_services_commands_run_a_competition(tmp_path, on_servers):
    if not on_servers:
        pytest.skip("runs with PostgreSQL and Redis")
    named, redis_port = services(), free_port()
    store = Process(
        [*named["redis"]["command"], "--bind", "127.0.0.1", "--port", redis_port],
        tmp_path / "log",
        cwd=tmp_path,
    )
    with closing(store), closing(Postgres()) as postgres:
        store.wait_for(lambda: listening(redis_port), "Redis listened")
        postgres.new_database(named["postgres"]["environment"]["POSTGRES_USER"])
        hosts = {"@postgres:5432": f"@127.0.0.1:{postgres.port}", "//redis:6379": f"//127.0.0.1:{redis_port}"}

        def local(text):
            return re.sub("|".join(hosts), lambda match: hosts[match[0]], text)

        variables = {name: local(value) for name, value in named["web"]["environment"].items()}
        with Site(migrate=False, **variables) as site:
            site.env["GEOSHIELD_BACKUP_DIR"] = str(tmp_path / "backups")
            hosts["0.0.0.0:7860"] = f"127.0.0.1:{site.port}"
            assert "Password:" in site.run(*named["prepare"]["command"]).stdout
            running = [
                site.spawn(*map(local, named[name]["command"]))
                for name in ("web", "worker", "worker", "sweeper")
            ]
            running[0].wait_for(lambda: listening(site.port), "the web server listened")

            api = site.add_team("Composed")
            agent = api.post(
                "/agents", json={"name": "a", "url": site.start_agent("rules", "composed")}
            ).json()
            submitted = api.post("/rounds/practice/submissions", json={"agent": agent["id"]}).json()
            score = ended(api, submitted["id"])["score"]

            assert [row["score"] for row in api.get("/rounds/practice/leaderboard").json()["results"]] == [
                score
            ]
            assert httpx.get(f"{site.url}/health", trust_env=False).json()["status"] == "healthy"
            with redis.Redis(host="127.0.0.1", port=redis_port) as broker:
                assert broker.keys("_kombu*")
                assert broker.config_get("appendonly") == {"appendonly": "yes"}
            ping = named["worker"]["healthcheck"]["test"][1].replace("$$", "$")
            assert "pong" in site.run("sh", "-c", ping).stdout
            running[-1].wait_for(lambda: list(tmp_path.glob("backups/*.backup")), "it made a backup")
            assert [process.stop() for process in running] == [0] * 4
            # Each container has a data directory of its own, so nothing may be kept there.
            assert not [path for path in site.folder.glob("data/**/*") if path.is_file()]


def test_the_images_command_and_health_check_work_with_no_settings(on_servers):
    if on_servers:
        pytest.skip("the image by itself runs the embedded default")
    health, start = map(json.loads, re.findall(r"CMD (\[.*\])", (ROOT / "Dockerfile").read_text()))
    with Site(migrate=False, GEOSHIELD_AGENT_NETWORKS="", GEOSHIELD_RATE_LIMIT="") as site:

        def local(command):
            return [word.replace("0.0.0.0", "127.0.0.1").replace("7860", str(site.port)) for word in command]

        assert site.run(*local(health)).returncode == 1
        up = site.spawn(*local(start))
        try:
            up.wait_for(lambda: "GeoShield is running" in up.output(), "it was running")
            assert site.run(*local(health)).returncode == 0
        finally:
            assert up.stop() == 0
