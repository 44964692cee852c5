"""A WebDAV server that limits its rate, or loses the connection in mid-upload."""

import http.client
import http.server
import itertools
import signal
import socket
import subprocess
import threading

import pytest

from machines import Machine
from support import KIB, noise, require, wait_until
from test_remotes import LOOPBACK
from trees import read_tree, write_tree

pytestmark = pytest.mark.usefixtures("new_mount")


class Relay(http.server.BaseHTTPRequestHandler):
    """Passes each request on to rclone's server, unless the test's `meddle` gives a status."""

    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, headers, reply = self.server.meddle(self.command, self.path, body), [], b""
        if not status:
            behind = http.client.HTTPConnection(LOOPBACK, self.server.port_behind)
            behind.request(self.command, self.path, body, dict(self.headers))
            answer = behind.getresponse()
            status, headers, reply = answer.status, answer.getheaders(), answer.read()
            behind.close()
        self.send_response(status)
        for name, value in headers:
            if name.lower() not in ("content-length", "transfer-encoding"):
                self.send_header(name, value)
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    do_GET = do_PUT = do_DELETE = do_MKCOL = do_MOVE = do_PROPFIND = relay

    def log_message(self, *_):
        pass


def accepts(port):
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


@pytest.fixture
def dav(work):
    require("rclone")
    with socket.create_server((LOOPBACK, 0)) as free:
        port = free.getsockname()[1]
    (served := work / "served").mkdir()
    with (subprocess.Popen(["rclone", "serve", "webdav", served, "--addr", f"{LOOPBACK}:{port}",
                            "--dir-cache-time", "0s", "-q"]) as behind,
          http.server.ThreadingHTTPServer((LOOPBACK, 0), Relay) as server):
        server.port_behind, server.served, server.meddle = port, served, lambda *_: None
        server.address = f":webdav,url='http://{LOOPBACK}:{server.server_port}':saves"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            wait_until(lambda: accepts(port), "the server")
            yield server
        finally:
            server.shutdown()
            behind.kill()


@pytest.fixture
def desktop(work):
    machine = Machine(work, "desktop")
    machine.tractfs("track", write_tree(machine.saves, {"slot": noise(64 * KIB)}))
    return machine


def assert_another_machine_gets_it(work, dav, desktop):
    deck = Machine(work, "deck")
    assert "damaged" not in deck.tractfs("sync", dav.address)
    deck.tractfs("track", deck.saves)
    assert read_tree(deck.saves) == read_tree(desktop.saves)


@pytest.mark.parametrize("method, ending", [("PROPFIND", "/"), ("PUT", ".data"), ("GET", ".root")])
def test_a_few_refusals_for_the_rate_do_not_fail_a_sync(work, dav, desktop, method, ending):
    count = itertools.count()
    dav.meddle = lambda command, path, _: (
        429 if command == method and path.endswith(ending) and next(count) < 7 else None)
    desktop.tractfs("sync", dav.address)
    assert_another_machine_gets_it(work, dav, desktop)
    assert next(count) > 7


@pytest.mark.parametrize("ending, by", [(".data", signal.SIGINT), (".root", signal.SIGTERM)])
def test_an_interrupted_first_sync_goes_on(work, dav, desktop, ending, by):
    reached, ended = threading.Event(), threading.Event()

    def store_half(command, path, body):
        if command == "PUT" and ending in path:
            (dav.served / path[1:]).write_bytes(body[:len(body) // 2])
            reached.set()
            ended.wait()
            return 500
    dav.meddle = store_half
    with subprocess.Popen([desktop.program, "sync", dav.address], env=desktop.environment,
                          start_new_session=True) as sync:
        assert reached.wait(30)
        sync.send_signal(by)
    dav.meddle = lambda *_: None
    ended.set()
    assert "damaged" not in desktop.tractfs("sync")
    assert_another_machine_gets_it(work, dav, desktop)
