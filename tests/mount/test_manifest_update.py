"""scan --update, against a server of the test's own."""

import http.server
import os
import threading

import pytest

from players import answering, home, scan
from support import require, tractfs
from trees import write_tree

FIRST = b"Quest: {files: {<xdgData>/quest: }}\n"


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        server.conditions.append(self.headers["If-None-Match"])
        is_known = server.conditions[-1] == server.etag
        self.send_response(304 if is_known else server.status)
        self.send_header("ETag", server.etag)
        self.send_header("Content-Length", str(len(server.body) + server.missing))
        self.end_headers()
        if not is_known:
            self.wfile.write(server.body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(work, monkeypatch):
    require("curl")
    write_tree(home() / ".local/share/quest", {"slot": "1"})
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.conditions, server.status, server.missing = [], 200, 0
        server.etag, server.body = '"one"', FIRST
        monkeypatch.setenv("TRACTFS_MANIFEST_URL", f"http://127.0.0.1:{server.server_port}/m.yaml")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_the_manifest_is_downloaded_only_when_asked_and_when_it_has_changed(server):
    assert scan() == {} and server.conditions == []
    assert list(scan("--update")) == list(scan()) == ["Quest"]
    assert "up to date" in tractfs("scan", "--update").stderr
    server.etag, server.body = '"two"', FIRST.replace(b"Quest", b"Renamed")
    assert list(scan("--update")) == ["Renamed"]
    assert server.conditions == [None, '"one"', '"one"']


@pytest.mark.parametrize("change, cause", [
    ({"status": 503}, "503"), ({"missing": 100}, "curl"), ({"body": b""}, "not a manifest"),
    ({"body": b"<html>Log in</html>"}, "not a manifest"), ({"body": b"error: {}"}, "no games")])
def test_a_failed_update_leaves_the_last_good_copy(server, change, cause):
    tractfs("scan", "--update")
    vars(server).update(change, etag='"bad"')
    done = tractfs("scan", "--update", status=1)
    assert cause in done.stderr and "Quest: 1 B" in done.stdout
    tractfs("scan", "--update", status=1)
    assert server.conditions == [None, '"one"', '"one"']


def test_a_damaged_copy_is_downloaded_again(server):
    tractfs("scan", "--update")
    write_tree(home() / ".local/share/tractfs", {"manifest.yaml": '"cut'})
    assert list(scan("--update")) == ["Quest"]


@pytest.mark.parametrize("answer, requests", [(b"\n", 0), (b"Y\n", 1)])
def test_on_a_terminal_scan_offers_to_download_it(server, answer, requests):
    done = answering(answer, "scan")
    assert len(server.conditions) == done.stdout.count("Quest: 1 B") == requests


def test_without_curl_the_error_says_so(server, work):
    done = tractfs("scan", "--update", status=1, env={**os.environ, "PATH": str(work)})
    assert "curl is not installed" in done.stderr
