"""`annotate start`, and reaching a server."""

import json
import shutil
import signal
import socket
import stat
import subprocess
import sys
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx
import pytest
from label_studio_sdk.tokens import client_ext

import annotate
from annotate.cli import main
from annotate.server import process
from annotate.server.account import Account
from annotate.studio.connection import Studio
from equipoise.errors import UserError
from tests.annotate.server import Person


class Backend(BaseHTTPRequestHandler):
    """Enough of an ML backend to be registered, and nothing like Label Studio."""

    def do_GET(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.send_response(500 if "full" in self.path else 200)
        self.end_headers()
        if "full" in self.path:
            self.wfile.write(b'{"detail": "database or disk is full"}')
            return
        self.wfile.write(b"<html>" if "api" in self.path else b'{"model_version": "one"}')

    do_POST = do_GET


@pytest.fixture
def backend():
    with HTTPServer(("127.0.0.1", 0), Backend) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def silent_port():
    """A port of this test's own, on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@pytest.mark.real
def test_the_command_keeps_its_data_and_its_secrets_and_stops_cleanly(label_studio, table, title):
    annotate.push(table, title)
    label_studio.owner.review(title)
    label_studio.server.stop()
    port = httpx.URL(label_studio.url).port
    command = [sys.executable, "-m", "annotate", "start", "--port", str(port), "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as started:
        try:
            shown = started.stdout.readline().decode()
            assert annotate.status(title).fates["accepted"] == 6
        finally:
            started.send_signal(signal.SIGTERM)
            messages = started.communicate()[1].decode()
            label_studio.restart()
    assert started.returncode == 0
    assert json.loads(shown)["url"] == label_studio.url
    logged = shown + messages + (label_studio.folder / "server.log").read_text()
    assert label_studio.token not in logged
    assert label_studio.owner.password not in logged
    for path in (label_studio.folder, label_studio.folder / "credentials.json"):
        assert not path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO)


@pytest.mark.real
def test_colleagues_need_the_invitation_which_reaches_no_log(label_studio):
    address, _, token = label_studio.server.invitation.partition("?token=")
    httpx.get(address, params={"token": token}, trust_env=False).raise_for_status()
    assert label_studio.colleague("ben").entered
    assert not Person(label_studio.url, "eve@example.org", "long enough 8", "/user/signup/").entered
    logged = (label_studio.folder / "server.log").read_text()
    assert "/user/signup/" in logged
    assert token not in logged


@pytest.mark.real
def test_a_second_start_names_the_first(label_studio, run):
    assert f"running already, at {label_studio.url}" in run(main, "start", "--port", 0).stderr


@pytest.mark.real
def test_a_backend_on_this_machine_can_be_registered(label_studio, table, title, backend):
    annotate.push(table, title)
    owner = label_studio.owner
    added = owner.call("POST", "/api/ml/", {"project": owner.project(title)["id"], "url": backend})
    assert added["readable_state"] == "Connected"


@pytest.mark.real
def test_a_personal_access_token_works_after_five_minutes(label_studio, table, title, monkeypatch):
    token = label_studio.colleague("ben").call("POST", "/api/token/")["token"]
    monkeypatch.setenv("LABEL_STUDIO_URL", f"{label_studio.url}/")
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", f"{token}\n")
    assert annotate.push(table, title).added == 6

    class Later(datetime):
        @classmethod
        def now(cls, zone):
            return datetime.now(UTC) + timedelta(minutes=6)

    with Studio() as studio:
        studio.get("/api/current-user/whoami")
        log = label_studio.folder / "server.log"
        renewals = log.read_text().count("/api/token/refresh/")
        monkeypatch.setattr(client_ext, "datetime", Later)
        assert studio.get("/api/current-user/whoami")["email"] == "ben@example.org"
        assert log.read_text().count("/api/token/refresh/") > renewals


@pytest.mark.real
def test_a_wrong_token_is_not_repeated_in_the_message(label_studio, run, monkeypatch):
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", "0123456789abcdef")
    result = run(main, "status", "--project", "any")
    assert "refuses the token" in result.stderr
    assert "0123456789abcdef" not in result.output


def test_a_server_that_is_down_or_is_something_else(table, tmp_path, silent_port, backend):
    output = tmp_path / "reviewed.csv"
    causes = {f"http://127.0.0.1:{silent_port}": "Start it", backend: "like Label"}
    for url, cause in (causes | {f"{backend}/full": "500: 'database or disk is full'"}).items():
        with pytest.raises(UserError, match=cause):
            annotate.pull(table, output, project="any", url=url, token="secret")
    assert not output.exists()


def test_the_private_servers_token_goes_to_no_other(tmp_path, backend, silent_port):
    with pytest.raises(UserError, match="Run `annotate start`"):
        Studio()
    Account(url=f"http://127.0.0.1:{silent_port}").save(tmp_path / "no-server")
    with pytest.raises(UserError, match="needs a token"):
        Studio(backend)
    Account(url=backend).save(tmp_path / "no-server")
    with pytest.raises(UserError, match="is not running"):
        Studio()


@pytest.mark.real
def test_a_port_that_is_taken_during_the_start_is_named(
    label_studio, backend, tmp_path, monkeypatch
):
    folder = shutil.copytree(label_studio.folder, tmp_path / "copy")
    monkeypatch.setattr(process, "_free_port", lambda host, port: port)
    with pytest.raises(UserError, match="did not start: Address already in use"):
        annotate.start(port=httpx.URL(backend).port, folder=folder)


def test_a_first_start_that_failed_does_not_fix_the_owner(backend, tmp_path):
    Account(is_new=True, email="typo@example.org").save(tmp_path / "no-server")
    with pytest.raises(UserError, match="Try another --port"):
        annotate.start(port=httpx.URL(backend).port, email="ada@example.org")


def test_a_busy_port_and_a_folder_of_other_files_are_refused(backend, tmp_path, table):
    with pytest.raises(UserError, match="Try another --port"):
        annotate.start(port=httpx.URL(backend).port)
    with pytest.raises(UserError, match="did not write"):
        annotate.start(port=0, folder=tmp_path)
