"""Too much, or too slowly, from control clients, an engine, the kubelet and the API server."""

import contextlib
import itertools
import json
import os
import re
import socketserver
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from cluster import ScriptedApi, ScriptedHandler
from harness import PROGRAM, UTIL, wait_for
from kubelet import Kubelet, devices, pod
from rpc.test_control import Client
from services.test_kubernetes import LABELS, await_log, await_owners, listed
from services.test_workloads import POD_INFO, Site

# With no limit on values, the trees of the inputs here would outgrow this.
MOST_MIB = 400
# Freed memory that AddressSanitizer holds back would count too.
LEAN = {"ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":quarantine_size_mb=8"}
CHUNKED = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"


def empty_objects(mib):
    return b"[" + b"{}," * ((mib << 20) // 3 - 1) + b"0]"


def peak_mib(pid):
    return int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def refusal(*arguments, env=None):
    """What a command says as it fails, within the caps on memory and time."""
    with subprocess.Popen([PROGRAM, *map(str, arguments)], stderr=subprocess.PIPE, text=True,
                          env={**LEAN, **(env or {})}) as process:
        watchdog = threading.Timer(30, process.kill)
        watchdog.start()
        peak = 0
        while process.poll() is None:
            with contextlib.suppress(OSError, TypeError):
                peak = peak_mib(process.pid)
            time.sleep(0.01)
        watchdog.cancel()
        said = process.stderr.read()
    assert process.returncode == 1 and peak < MOST_MIB, (process.returncode, peak, said)
    return said


def endless(start, piece, pause=0):
    """A handler's method that writes until the other end has had enough."""
    def handle(self):
        with contextlib.suppress(OSError):
            for part in itertools.chain([start], itertools.repeat(piece)):
                self.wfile.write(part)
                time.sleep(pause)
    return handle


@contextlib.contextmanager
def endless_socket(path, *stream):
    handler = type("Handler", (socketserver.StreamRequestHandler,), {"handle": endless(*stream)})
    with socketserver.ThreadingUnixStreamServer(str(path), handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        try:
            yield path
        finally:
            server.shutdown()


def configmap_refusal(folder, *stream):
    with ScriptedApi(folder, None) as server:
        server.RequestHandlerClass = type("Handler", (ScriptedHandler,),
                                          {"do_GET": endless(*stream)})
        return refusal("serve", "--check", "-m", "ml:counters", env=server.account.env)


@pytest.fixture
def capped(serve):
    """Like serve, for engines that must stay under the cap on memory."""
    engines = []

    def start(*flags, env=None):
        engines.append(serve("quadro-x4", "-c", 250, *flags, fields=[UTIL],
                             env={**LEAN, **(env or {})}))
        return engines[-1]

    yield start
    assert all(peak_mib(engine.process.pid) < MOST_MIB for engine in engines)


@pytest.fixture
def cluster(capped, tmp_path):
    """cluster(the kubelet's pods, the API server's answer): an engine that copies pod labels."""
    with contextlib.ExitStack() as stack:
        def start(pods, answer):
            kubelet = stack.enter_context(Kubelet(tmp_path / "kubelet"))
            kubelet.pods = pods
            server = stack.enter_context(ScriptedApi(tmp_path, lambda *_: answer))
            return capped(*kubelet.flags, LABELS, env=server.account.env)
        yield start


def test_the_largest_watch_fits_in_a_request_and_a_larger_tree_does_not(capped):
    engine = capped()
    engine.settled()
    with contextlib.closing(Client(engine)) as client:
        assert client.ask("watch", fields=[203] * 768, gpus=[0] * 128, interval_ms=1000)["ok"]
        assert "up to 768" in client.ask("watch", fields=[203] * 769, interval_ms=1000)["error"]
        assert "1 to 128" in client.ask("status", gpus=[0] * 129)["error"]
        assert "2048 values" in client.ask("job_report", id=[{}] * 1100)["error"]


def test_one_users_connections_are_limited_until_one_closes(capped):
    engine, most = capped(), 128 if os.geteuid() == 0 else 64
    with contextlib.ExitStack() as stack:
        def attempt():
            client = stack.enter_context(contextlib.closing(Client(engine)))
            return client, client.ask("usage")

        clients, answers = zip(*(attempt() for _ in range(most + 1)))
        assert all(answer["ok"] for answer in answers[:most])
        assert f"may have {most}" in answers[most]["error"]
        clients[0].close()
        wait_for(lambda: attempt()[1]["ok"])


@pytest.mark.parametrize("mib, cause", [(8, "750000 values"), (9, "8 MiB")])
def test_claims_past_a_limit_leave_the_last_ones_in_force(capped, mib, cause):
    site, text = Site(capped()), empty_objects(mib).decode()
    site.show([{"device": "nvidia0", "pod": "kept", "namespace": "ml", "container": "main"}])
    answers = (site.client.ask("claim", kind="pods", piece=text[at:at + 60000],
                               last=at + 60000 >= len(text)) for at in range(0, len(text), 60000))
    assert cause in next(answer for answer in answers if not answer["ok"])["error"]
    assert site.page().rows(UTIL, pod="kept")
    site.client.close()


@pytest.mark.parametrize("piece, cause", [(b" ", "over 64 MiB"), (b"0,", "2000000 values")])
def test_a_command_gives_up_on_an_endless_reply(tmp_path, piece, cause):
    with endless_socket(tmp_path / "engine", b"[", piece * 65536) as path:
        assert cause in refusal("resume", "--socket", path)


@pytest.mark.parametrize("keys, is_old", [
    ({}, True), ({"code": "invalid"}, True), ({"code": "denied"}, False),
    ({"version": 1, "code": "invalid"}, False)])
def test_a_refusal_by_an_older_engine_names_the_cause(tmp_path, keys, is_old):
    line = json.dumps({"ok": False, "error": "it takes no such key", **keys}).encode() + b"\n"
    with endless_socket(tmp_path / "engine", b"", line, 0.05) as path:
        said = refusal("top", "--socket", path)
    assert "it takes no such key" in said and ("another version; restart it" in said) == is_old


@pytest.mark.parametrize("start, piece, cause", [
    (CHUNKED, b"8000\r\n" + b" " * 0x8000 + b"\r\n", "larger than 16 MiB"),
    (CHUNKED, b"100000\r\n" + b" " * 0x100000 + b"\r\n", "larger than 16 MiB"),
    (b"HTTP/1.0 200 OK\r\n\r\n", b" " * 65536, "larger than 16 MiB"),
    (b"HTTP/1.1 200 OK\r\n", b"More: of this\r\n" * 100, "longer than 64 KiB"),
    (CHUNKED, b"0" * 65536, "longer than 64 KiB"),
], ids=["chunks", "large chunks", "body", "headers", "chunk size"])
def test_an_endless_api_reply_is_cut_off(tmp_path, start, piece, cause):
    assert cause in configmap_refusal(tmp_path, start, piece)


def test_a_configmap_may_not_make_a_huge_tree(tmp_path):
    with ScriptedApi(tmp_path, lambda *_: empty_objects(15)) as server:
        assert "100000 values" in refusal("serve", "--check", "-m", "ml:c", env=server.account.env)


def test_a_dribbled_reply_does_not_put_off_the_deadline(capped, tmp_path):
    settings, ping = b"\0\0\0\4\0\0\0\0\0", b"\0\0\x08\6\0\0\0\0\0" + bytes(8)
    with (ThreadPoolExecutor() as pool,
          endless_socket(tmp_path / "kubelet", settings, ping, 0.1) as kubelet,
          endless_socket(tmp_path / "engine", b"[", b" ", 0.1) as other):
        api = pool.submit(configmap_refusal, tmp_path, CHUNKED, b"1\r\n \r\n", 0.1)
        engine = capped("-k", "--pod-resources-kubelet-socket", kubelet)
        assert "did not answer in time" in capped("-r", f"unix://{other}").log()
        await_log(engine, "no reply within 5 seconds")
        assert "no reply in time" in api.result()


@pytest.mark.parametrize("answer, cause", [
    (listed(**{"continue": "again"}), "more than 40 pages"),
    (listed(**{"continue": "x" * 4097}), "longer than 4096 bytes"),
    (b'{"items": [' + empty_objects(15) + b"]}", "more than 100000 values"),
], ids=["pages", "token", "tree"])
def test_a_list_past_a_limit_costs_only_labels(cluster, answer, cause):
    engine = cluster([pod("train", devices("nvidia0"))], answer)
    await_log(engine, cause)
    await_owners(engine, "train")


@pytest.mark.parametrize("name, claims, cause", [
    ("n" * 512, 1, "more than 511 bytes"), ("\1" * 511, 8000, "more than 4 MiB"),
], ids=["one", "repeated"])
def test_the_kubelets_names_are_limited(cluster, name, claims, cause):
    await_log(cluster([pod(name, devices(*["nvidia0"] * claims))], listed()), cause)


def labelled(**counts):
    answer = listed(*counts)
    for item, count in zip(answer["items"], counts.values()):
        item["metadata"]["labels"].update({f"k{n}": "v" for n in range(count)})
    return json.dumps(answer).encode()


def test_one_pods_labels_do_not_cost_the_others_theirs(cluster):
    engine = cluster([pod("greedy", devices("nvidia0")), pod("modest", devices("nvidia1"))],
                     labelled(greedy=4000, modest=100))
    assert await_owners(engine, None, "modest", label="team").rows(UTIL, pod="greedy")
    assert "ml/greedy are left out: they take more than 32 KiB" in engine.log()


def test_labels_count_once_for_each_claim(cluster):
    engine = cluster([pod("a", devices("nvidia0")), pod("b", devices(*["nvidia9"] * 8000))],
                     labelled(a=0, b=2500))
    await_log(engine, "pod labels are left out: all together take more than 4 MiB")
    assert await_owners(engine, "a", label="team").rows(POD_INFO, pod="a")
