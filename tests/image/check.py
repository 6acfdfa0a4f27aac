"""Runs inside the image: starts its site, has the sample agent ranked, and asks for each kind of file."""

import io
import os
import re
import subprocess
import sys
import threading
import zipfile

import httpx

PAGES = ("/", "/leaderboard", "/dashboard", "/manual", "/accounts/signup/", "/docs")


def started(site: subprocess.Popen) -> str:
    """Return the site's address once the sample agent's run is over."""
    for line in site.stdout:
        if "Password:" not in line:
            print(line, end="", flush=True)
        if line.startswith("Leaderboard: "):
            return line.split()[1].removesuffix("/leaderboard")
    sys.exit("The site ended, or took ten minutes, before it had ranked the sample agent.")


def check(web: httpx.Client) -> None:
    [row] = web.get("/api/v1/rounds/practice/leaderboard").json()["results"]
    assert row["rank"] == 1 and row["score"] > 0, row
    pages = "".join(web.get(path).raise_for_status().text for path in PAGES)
    files = set(re.findall(r'(?:src|href)="(/static/[^"]+)"', pages))
    assert len(files) > 3, files
    for path in (*files, "/health", "/ready"):
        web.get(path).raise_for_status()
    wheel = web.get("/kit").raise_for_status()
    names = zipfile.ZipFile(io.BytesIO(wheel.content)).namelist()
    assert "static/geoshield/js/views/index.js" in names, "the kit lacks the views that draw replays"


assert os.getuid() == 1000
# Out of /app, so that only what is installed can be imported.
os.chdir("/data")
command = ["geoshield", "up", "--demo", "--port", "0"]
with subprocess.Popen(
    command, env={**os.environ, "GEOSHIELD_BACKUP_DIR": "/backups"}, stdout=subprocess.PIPE, text=True
) as site:
    patience = threading.Timer(600, site.terminate)
    patience.start()
    try:
        with httpx.Client(base_url=started(site), timeout=120, follow_redirects=True, trust_env=False) as web:
            check(web)
    finally:
        patience.cancel()
        site.terminate()
assert site.returncode == 0
for arguments in (["backup", "/backups/by-hand"], ["maintenance", "start", "--minutes", "5"]):
    subprocess.run(["geoshield", "manage", *arguments], check=True)
subprocess.run(["node", "--version"], check=True)
subprocess.run(["bwrap", "--version"], check=True)
print("The image ranked the sample agent, and served its pages and its kit.")
