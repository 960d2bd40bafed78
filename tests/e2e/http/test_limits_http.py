"""Limits on the web configuration and on HTTP clients, beyond those of test_web_config.py.

tests/unit/http has the sizes of headers and bodies, the time limit and running out of descriptors.
"""

import contextlib
import gzip
import json
import os
import re
import select
import socket
import subprocess
from pathlib import Path

import pytest

from harness import PROGRAM, SANITIZED, wait_for
from test_web_config import MAX_CLIENTS, TLS, Site, basic, hashed, is_closed, status

MAX_LINES = 256
CROWD = "127.0.0.2"
HEALTH = b"GET /health HTTP/1.1\r\n\r\n"
METRICS = b"GET /metrics HTTP/1.1\r\n\r\n"


def check(path):
    """Runs `serve --check` with 3 s of CPU and 128 MiB."""
    memory = [] if SANITIZED else [f"--data={128 << 20}"]
    return subprocess.run(
        ["prlimit", "--cpu=3", *memory, PROGRAM, "serve", "--check", "-a", "127.0.0.1:0",
         "--web-config-file", path], capture_output=True, text=True, timeout=60,
        env={**os.environ, "ASAN_OPTIONS": "hard_rss_limit_mb=256"})


def users(count, cost=4):
    return "basic_auth_users:\n" + "".join(
        f"  u{number}: &a{number} $2y${cost:02}${'a' * 53}\n" for number in range(count))


MISTAKES = {
    "flow depth": ("[" * 65000, "line 1: the file is nested more than 16 deep"),
    "block depth": ("- " * 32000, "nested more than 16 deep"),
    "anchors": (users(257), "line 258: the file has more than 256 anchors"),
    "users": (users(256) + "  last: *a0\n", "basic_auth_users has more than 256 entries"),
    "list": ("tls_server_config: {cipher_suites: [" + "a," * 257 + "]}", "more than 256 entries"),
    "cost": (users(1, 17), "cost from 4 to 16"),
    "aliases": (f"tls_server_config: {{cipher_suites: [&a {'a' * 60000}{', *a' * 255}]}}",
                "larger than 128 KiB with its aliases expanded"),
    "cycle": ("tls_server_config: &a {cipher_suites: [*a]}", "empty or not text"),
    "tags": (f"%TAG ! {'a' * 32000}\n--- [{'!a ,' * 8000}]", "may not have a %TAG directive"),
    "large PEM": ("tls_server_config: {cert_file: large}", "large is larger than 1024 KiB"),
    "piped PEM": ("tls_server_config: {key_file: fifo}", "fifo is not a regular file"),
    "tab": ("rate_limit:\n\tburst: 1\n", "line 2 has a leading tab"),
    "no-break space": ("\nrate_limit:\N{NO-BREAK SPACE}{}\n", "line 2 has a no-break space"),
    "control character": ("#\n#\n# \a\n", "line 3: this is not YAML"),
}


@pytest.mark.parametrize("name", MISTAKES)
def test_a_configuration_past_a_limit_is_refused_cheaply(tmp_path, name):
    text, cause = MISTAKES[name]
    (tmp_path / "web.yml").write_text(text, "utf-8")
    os.mkfifo(tmp_path / "fifo")
    with open(tmp_path / "large", "wb") as large:
        large.truncate(1 << 30)
    done = check(tmp_path / "web.yml")
    assert done.returncode == 1 and cause in done.stderr, done.stderr


def test_a_configuration_at_the_limits_is_taken(tmp_path):
    (tmp_path / "web.yml").write_text(users(256, 16).ljust(65536, "#"))
    done = check(tmp_path / "web.yml")
    assert done.returncode == 0, done.stderr


def test_an_endless_configuration_is_not_read(tmp_path):
    os.mkfifo(tmp_path / "fifo")
    for path in tmp_path / "fifo", "/dev/zero":
        done = check(path)
        assert done.returncode == 1 and f"{path} is not a regular file" in done.stderr


class Target(Site):
    """A site with eight GPUs, whose memory is measured from when it is ready."""

    def __init__(self, folder, serve, sockets):
        # ASan would otherwise hold on to freed memory.
        super().__init__(folder, lambda _, *flags: serve(
            "a100-x8", *flags, env={"ASAN_OPTIONS": "quarantine_size_mb=1"}))
        self.sockets = sockets

    def start(self, **config):
        super().start(**config)
        if not config:
            self.engine.settled(60)
        self.start_mib = self.peak_mib()

    def peak_mib(self):
        text = Path(f"/proc/{self.engine.process.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s+(\d+)", text)[1]) / 1024

    def assert_grown_by_less_than(self, mib):
        assert self.peak_mib() - self.start_mib < mib * (3 if SANITIZED else 1)

    def dial(self, request=b"", source=CROWD):
        """A client with a small window, so that what it does not read stays with the server."""
        peer = self.sockets.enter_context(socket.socket())
        peer.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 16384)
        peer.settimeout(30)
        peer.bind((source, 0))
        peer.connect(self.place)
        peer.sendall(request)
        return peer

    def unsent_bytes(self):
        """What the kernel holds for each of the server's connections, closed ones included."""
        rows = map(str.split, Path("/proc/net/tcp").read_text().splitlines())
        sizes = [int(row[4].split(":")[0], 16) for row in rows
                 if row[1].endswith(f":{self.place[1]:04X}") and row[3] != "0A"]
        return [size for size in sizes if size > 0]


@pytest.fixture
def site(tmp_path, serve):
    with contextlib.ExitStack() as sockets:
        yield Target(tmp_path, serve, sockets)


def read_reply(stream):
    code, length = int(stream.readline().split()[1]), None
    for line in iter(stream.readline, b"\r\n"):
        name, value = line.split(b":", 1)
        length = int(value) if name == b"Content-Length" else length
    return code, stream.read(length)


def test_a_long_line_and_many_lines_get_400(site):
    site.start()

    def answer(query=0, headers=0):
        request = b"GET /health?%s HTTP/1.1\r\n%s\r\n" % (b"a" * query, b"a:\r\n" * headers)
        return int(site.dial(request).recv(12).split()[1])
    assert [answer(query=16000), answer(query=16384)] == [200, 400]
    assert [answer(headers=MAX_LINES - 2), answer(headers=MAX_LINES - 1)] == [200, 400]


def test_tiny_headers_do_not_pile_up(site):
    site.start()
    crowd = [site.dial(b"GET / HTTP/1.1\r\n" + b":\n" * 16000) for _ in range(MAX_CLIENTS - 1)]
    assert status(site.plain(), path="/metrics") == 200
    assert all(peer.recv(12).endswith(b" 400") for peer in crowd)
    site.assert_grown_by_less_than(16)


def test_pipelined_pages_arrive_whole_through_a_small_window(site):
    site.start()
    peer = site.dial()
    with peer.makefile("rb") as stream:
        for _ in range(2):
            peer.sendall(METRICS * (MAX_LINES // 2))
            replies = {read_reply(stream) for _ in range(MAX_LINES // 2)}
            assert {(code, page[:7], page[-1:], page.count(b"# HELP warpgauge_build_info"))
                    for code, page in replies} == {(200, b"# HELP ", b"\n", 1)}
        peer.sendall(HEALTH * MAX_LINES)
        assert read_reply(stream)[0] == 400


def test_clients_that_never_read_hold_little_memory_here_or_in_the_kernel(site):
    site.start()
    for _ in range(2 * MAX_CLIENTS):
        site.dial(METRICS * 100).recv(1)
    assert status(site.plain(), path="/metrics") == 200
    wait_for(lambda: len(site.unsent_bytes()) <= MAX_CLIENTS, 3)
    assert max(site.unsent_bytes()) < 256 * 1024
    site.assert_grown_by_less_than(16)


@pytest.mark.parametrize("opening", [b"", b"GET /metrics HTTP/1.1\r\nA: "], ids=["idle", "dribble"])
def test_a_flood_does_not_evict_a_slow_scraper_at_another_address(site, opening):
    site.start()
    scraper = site.dial(METRICS[:9], "127.0.0.1")
    crowd = [site.dial(opening) for _ in range(3 * MAX_CLIENTS)]
    assert is_closed(crowd[2 * MAX_CLIENTS])
    scraper.sendall(METRICS[9:])
    assert scraper.recv(12).endswith(b" 200")
    site.assert_grown_by_less_than(8)


def test_unfinished_handshakes_hold_up_no_scraper(site):
    site.start(tls_server_config=TLS)
    scraper = site.dial(source="127.0.0.1")
    record = b"\x16\x03\x01\x40\x00"
    hello = record + b"\x01\x01\xf0\x00".ljust(0x4000, b"\0") + (record + bytes(0x4000)) * 6
    crowd = [site.dial(hello) for _ in range(2 * MAX_CLIENTS)]
    assert is_closed(crowd[MAX_CLIENTS]) and not select.select(crowd[-1:], [], [], 0)[0]
    with site.context().wrap_socket(scraper, server_hostname="127.0.0.1") as secured:
        secured.sendall(METRICS)
        assert secured.recv(12).endswith(b" 200")
    site.assert_grown_by_less_than(32)


def test_more_guessers_than_connections_do_not_evict_a_first_login(site):
    site.start(basic_auth_users={"new": hashed("n", 11)})
    scraper = site.plain()
    scraper.request("GET", "/metrics", headers=basic("new:n"))
    for number in range(3 * MAX_CLIENTS):
        login = basic(f"new:{number}")["Authorization"].encode()
        site.dial(b"GET /metrics HTTP/1.1\r\nAuthorization: %s\r\n\r\n" % login)
    assert scraper.getresponse().status == 200
    site.assert_grown_by_less_than(8)


def test_a_crowd_on_a_costly_route_shares_its_answers(site):
    site.start()
    request = b"GET /api/v1/status HTTP/1.1\r\nAccept-Encoding: gzip\r\n\r\n"
    each = 20
    crowd = [site.dial(request * each) for _ in range(100)]
    assert status(site.plain(), path="/metrics") == 200
    documents = set()
    for peer in crowd:
        with peer.makefile("rb") as stream:
            documents |= {read_reply(stream)[1] for _ in range(each)}
    assert len(documents) < len(crowd) * each / 2
    site.assert_grown_by_less_than(16)
    newest = max(json.loads(gzip.decompress(document))["time"] for document in documents)
    wait_for(lambda: site.engine.status()["time"] > newest)
