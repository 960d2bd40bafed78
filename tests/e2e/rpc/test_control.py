"""The control socket, and the commands that use it."""

import contextlib
import json
import os
import shutil
import signal
import socket
import subprocess
import time

import pytest

from harness import GRAPHICS, PROGRAM, SM, UTIL, run, wait_for

A100S = [{"profile": "a100", "count": 2, "load": "tensor"}]
GUEST, OPERATORS = 61001, 61500
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")


@contextlib.contextmanager
def acting_as(uid, gid, groups):
    before = os.getegid(), os.getgroups()
    os.setgroups(groups)
    os.setegid(gid)
    os.seteuid(uid)
    try:
        yield
    finally:
        os.seteuid(0)
        os.setegid(before[0])
        os.setgroups(before[1])


class Client:
    def __init__(self, engine, uid=None, gid=GUEST, groups=()):
        self.socket = socket.socket(socket.AF_UNIX)
        # Another user cannot walk down to the test's folder.
        folder = os.open(engine.socket.parent, os.O_PATH)
        with acting_as(uid, gid, groups) if uid else contextlib.nullcontext():
            self.socket.connect(f"/proc/self/fd/{folder}/{engine.socket.name}")
        os.close(folder)
        self.socket.settimeout(20)
        self.lines = self.socket.makefile("rb")

    def answer(self):
        return json.loads(self.lines.readline())

    def send(self, data):
        with contextlib.suppress(BrokenPipeError, ConnectionResetError):
            self.socket.sendall(data)
        return self.answer()

    def ask(self, command, **keys):
        return self.send(json.dumps({"command": command, **keys}).encode() + b"\n")

    def fields(self):
        """GPU 0's, once none is pending."""
        def attempt():
            fields = self.ask("status")["status"]["gpus"][0]["fields"]
            return all(field["status"] != "pending" for field in fields) and fields
        return wait_for(attempt)

    def close(self):
        self.lines.close()
        self.socket.close()


@pytest.fixture(name="connect")
def connect_fixture():
    clients = []

    def start(*arguments, **options):
        clients.append(Client(*arguments, **options))
        return clients[-1]

    yield start
    for client in clients:
        client.close()


@pytest.fixture
def engine(serve):
    started = serve(A100S, "-c", 500, "--allow-injection", "--control-group", OPERATORS,
                    fields=[UTIL, GRAPHICS])
    started.settled()
    return started


def holds(engine):
    return [gpu["hold"] for gpu in engine.status()["gpus"]]


def owners(engine):
    return [gpu["owner"] for gpu in engine.world.gpus()]


def test_status_is_the_same_document_as_over_http(engine, connect):
    status = connect(engine).ask("status")["status"]
    assert status.keys() == engine.status().keys()
    assert (status["version"], status["simulated"], status["interval_seconds"]) == (1, True, 0.5)
    assert abs(status["time"] - time.time()) < 60
    assert {worker["pid"] for worker in status["workers"]} <= engine.processes().keys()
    gpu = status["gpus"][1]
    assert (gpu["gpu"], gpu["chip"], gpu["health"]["level"]) == (1, "GA100", "well")
    assert gpu["sources"]["pm"]["up"] and gpu["sources"]["pm"]["sets"] == 1
    assert [(field["name"], field["source"], field["value"]) for field in gpu["fields"]] == [
        (UTIL, "nvml", 98), (GRAPHICS, "pm", pytest.approx(0.978, abs=0.02))]


def test_pause_answers_only_when_the_counters_are_free(engine):
    assert engine.command("pause", "--gpu", 1).stdout == "GPU 1: paused\n"
    assert [owner is None for owner in owners(engine)] == [False, True]
    page = engine.scrape()
    assert page.missing(1) == {GRAPHICS: "paused"} and page.value(UTIL, 1) == 98
    assert engine.command("resume").returncode == 0
    engine.until(lambda page: page.value(GRAPHICS, 1))


def test_release_drops_every_field_until_resume(engine):
    assert engine.command("release", "--gpu", 0).returncode == 0
    assert engine.scrape().missing(0) == {UTIL: "released", GRAPHICS: "released"}
    assert owners(engine)[0] is None
    engine.command("resume", "--gpu", 0)
    engine.until(lambda page: page.value(GRAPHICS, 0) and page.value(GRAPHICS, 1))


def test_restart_rebuilds_only_the_named_gpu(engine):
    before = [gpu["sessions"] for gpu in engine.world.gpus()]
    assert engine.command("restart", "--gpu", 1).returncode == 0
    wait_for(lambda: engine.world.gpus()[1]["sessions"] > before[1])
    assert engine.world.gpus()[0]["sessions"] == before[0]


def test_a_timed_pause_expires(engine):
    done = engine.command("pause", "--for", "2s", "--json")
    assert [gpu["hold"] for gpu in json.loads(done.stdout)["gpus"]] == ["paused"] * 2
    wait_for(lambda: holds(engine) == ["none"] * 2)


def test_gpus_are_named_by_number_uuid_or_bus_id(engine):
    gpu = engine.status()["gpus"][1]
    for name in ("1", gpu["uuid"], gpu["bus_id"], gpu["bus_id"][4:].lower()):
        assert engine.command("resume", "--gpu", name).stdout == "GPU 1: resumed\n"
    for names in ("0,7", "", "0,"):
        done = engine.command("pause", "--gpu", names)
        assert done.returncode == 1 and "there is no GPU" in done.stderr
    assert holds(engine) == ["none"] * 2


def test_overlapping_holds_are_counted_per_gpu(engine, connect):
    first, second = connect(engine), connect(engine)
    first.ask("pause", lease=True)
    assert second.ask("release", gpus=[1], lease=True)["gpus"] == [
        {"gpu": 1, "hold": "released", "leases": 2}]
    engine.command("pause")
    assert "GPU 0: still paused, under 1 lease" in engine.command("resume").stdout
    second.close()
    wait_for(lambda: holds(engine) == ["paused"] * 2)
    first.close()
    wait_for(lambda: holds(engine) == ["none"] * 2)


def test_a_hold_on_all_gpus_covers_those_found_later(serve):
    engine = serve({"gpus": A100S, "faults": [{"kind": "no-driver"}]}, "--allow-injection")
    assert "no GPU yet" in engine.command("pause").stdout
    engine.inject("clear")
    wait_for(lambda: holds(engine) == ["paused"] * 2, 30)
    assert [gpu["sessions"] for gpu in engine.world.gpus()] == [0, 0]


def test_a_command_gets_the_counters_and_its_status_is_passed_on(engine):
    sim = PROGRAM.parent / "sim" / "warpgauge-sim"
    done = engine.command("pause", "--", "sh", "-c", '"$0" hold "$1" 0 </dev/null; exit 7', sim,
                          engine.world.path)
    assert (done.returncode, done.stdout) == (7, "held\n")
    engine.until(lambda page: page.value(GRAPHICS, 0))
    assert engine.command("pause", "--", "/no/such/program").returncode == 127


@contextlib.contextmanager
def paused_for_cat(engine):
    with subprocess.Popen([PROGRAM, "pause", "--socket", engine.socket, "--", "cat"],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as pause:
        pause.stdin.write(b"running\n")
        assert pause.stdout.readline() == b"running\n"
        yield pause
    wait_for(lambda: holds(engine) == ["none"] * 2)


def test_signals_reach_the_command(engine):
    with paused_for_cat(engine) as pause:
        pause.terminate()
        assert pause.stdout.read() == b"" and pause.wait(10) == -signal.SIGTERM


def test_the_lease_outlives_a_killed_pause(engine, connect):
    with paused_for_cat(engine) as pause:
        pause.kill()
        pause.wait(10)
        assert [gpu["leases"] for gpu in connect(engine).ask("resume")["gpus"]] == [1, 1]


def test_a_process_left_behind_does_not_keep_the_lease(engine):
    with subprocess.Popen([PROGRAM, "pause", "--socket", engine.socket, "--", "sh", "-c",
                           "exec 3<&0; cat <&3 &"], stdin=subprocess.PIPE) as pause:
        assert pause.wait(20) == 0
        wait_for(lambda: holds(engine) == ["none"] * 2)


def test_a_command_is_not_run_while_the_driver_keeps_the_counters(serve):
    engine = serve(A100S, "--allow-injection", "--driver-timeout", "60s", fields=[GRAPHICS])
    engine.settled()
    engine.inject("hang", "--gpu", 0, "--call", "cuptiPmSamplingStop")
    done = engine.command("pause", "--", "echo", "ran")
    assert (done.returncode, done.stdout) == (1, "") and "not let go of GPU 0" in done.stderr
    wait_for(lambda: holds(engine) == ["none"] * 2)


def test_with_no_engine_only_a_command_goes_ahead(tmp_path):
    flags = ("--socket", tmp_path / "absent")
    assert run("pause", *flags, "--", "echo", "ran").stdout == "ran\n"
    done = run("pause", *flags)
    assert done.returncode == 1 and "no engine is running" in done.stderr


def test_a_watch_is_the_clients_own_and_ends_with_it(serve, connect):
    engine = serve(A100S, fields=[UTIL])
    engine.settled()
    client = connect(engine)
    assert client.ask("watch", fields=[SM, 150], interval_ms=200)["ok"]
    assert [(field["id"], field["status"]) for field in client.fields()] == [
        (1002, "ok"), (150, "ok")]
    assert "did you mean " + SM in client.ask("watch", fields=[SM + "X"], interval_ms=200)["error"]
    assert len(client.fields()) == 2
    assert [field["name"] for field in connect(engine).fields()] == [UTIL]
    client.close()
    wait_for(lambda: owners(engine) == [None, None])


def test_faults_are_injected_listed_and_cleared(engine):
    engine.inject("lost", "--gpu", 1)
    engine.until(lambda page: page.missing(1).get(UTIL) == "gpu_lost")
    [fault] = json.loads(engine.command("inject", "list", "--json").stdout)["faults"]
    assert fault["active"] and fault["uuid"] == engine.status()["gpus"][1]["uuid"]
    engine.inject("clear")
    assert engine.command("inject", "list").stdout.splitlines()[1].split()[:2] == ["lost", "no"]
    assert 'takes no "code"' in engine.command("inject", "frozen", "--code", 3).stderr


def test_injection_is_off_by_default(serve):
    done = serve("h100").command("inject", "xid")
    assert done.returncode == 1 and "--allow-injection" in done.stderr


def test_bad_requests_are_refused_and_the_connection_lives(engine, connect):
    client = connect(engine)
    for line, cause in [
        (b"", "not JSON"), (b"\xff\x00", "not JSON"), (b"[" * 2000, "not JSON"),
        (b"[]", "is one of"), (b'{"command": "reboot"}', "is one of"),
        (b'{"command": "pause", "gpu": 0}', 'takes no "gpu"'),
        (b'{"command": "pause", "gpus": []}', "must be an array"),
        (b'{"command": "pause", "gpus": [null]}', "no GPU null"),
        (b'{"command": "pause", "seconds": 1e300}', '"seconds" must be'),
        (b'{"command": "pause", "lease": 1}', "true or false"),
        (b'{"command": "watch", "fields": [203]}', '"interval_ms" must be'),
        (b'{"command": "watch", "fields": [65739], "interval_ms": 100}', "no field"),
        (b'{"command": "inject"}', "must be a JSON object"),
    ]:
        assert cause in client.send(line + b"\n")["error"], line
    assert holds(engine) == ["none"] * 2
    assert "64 KiB" in client.send(b"x" * 1000000)["error"]


def test_requests_sent_together_are_all_answered_after_a_half_close(engine, connect):
    client = connect(engine)
    client.socket.sendall(b'{"command": "pause"}\n{"command": "resume"}\n')
    client.socket.shutdown(socket.SHUT_WR)
    assert [json.loads(line)["gpus"][0]["hold"] for line in client.lines] == ["paused", "none"]


def test_slow_and_deaf_clients_are_dropped_while_others_are_served(engine, connect):
    silent, slow, deaf, idle = (connect(engine) for _ in range(4))
    assert idle.ask("status")["ok"]
    slow.socket.sendall(b'{"command"')
    deaf.ask("pause", gpus=[0], lease=True)
    deaf.socket.sendall(b'{"command": "status"}\n' * 2000)
    assert connect(engine).ask("status")["ok"]
    assert "too slow" in silent.answer()["error"] and "too slow" in slow.answer()["error"]
    wait_for(lambda: holds(engine) == ["none"] * 2)
    assert idle.ask("status")["ok"]


@needs_root
def test_a_crowd_cannot_keep_root_or_operators_out(engine, connect):
    assert [connect(engine, GUEST).ask("status")["ok"] for _ in range(17)] == [True] * 16 + [False]
    assert all(connect(engine, GUEST + 1 + i // 16).ask("status")["ok"] for i in range(112))
    assert "too many" in connect(engine, GUEST + 99).ask("status")["error"]
    assert connect(engine).ask("pause")["ok"]
    assert connect(engine, GUEST, gid=OPERATORS).ask("resume")["ok"]


@needs_root
def test_only_the_control_group_may_change_things(engine, connect):
    guest = connect(engine, GUEST)
    for command in ("pause", "release", "resume", "restart", "inject", "clear_faults"):
        assert "permission denied" in guest.ask(command)["error"]
    assert holds(engine) == ["none"] * 2 and guest.ask("list_faults")["ok"]
    assert connect(engine, GUEST, groups=[*range(100, 400), OPERATORS]).ask("pause")["ok"]

    folder = engine.socket.parent
    shutil.copy(PROGRAM, folder)
    done = subprocess.run(["./warpgauge", "pause", "--socket", "control", "--", "echo", "ran"],
                          cwd=folder, user=GUEST, group=GUEST, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "") and "permission denied" in done.stderr


@needs_root
def test_a_guest_cannot_start_or_reshape_sampling(engine, connect):
    before = [gpu["sessions"] for gpu in engine.world.gpus()]
    guest = connect(engine, GUEST)
    assert guest.ask("watch", fields=[SM, 150, GRAPHICS], interval_ms=10)["interval_ms"] == 1000
    assert [(field["id"], field["status"]) for field in guest.fields()] == [
        (1002, "no_permission"), (150, "ok"), (1001, "ok")]
    time.sleep(1)
    assert [gpu["sessions"] for gpu in engine.world.gpus()] == before


@needs_root
def test_a_guest_may_watch_what_gpm_offers(serve, connect):
    engine = serve("h100", fields=[GRAPHICS])
    engine.settled()
    guest = connect(engine, GUEST)
    guest.ask("watch", fields=[SM], interval_ms=1000)
    assert [(field["source"], field["status"]) for field in guest.fields()] == [("gpm", "ok")]


@needs_root
def test_a_field_that_gpm_turns_out_to_lack_starts_no_worker_for_a_guest(serve, connect):
    engine = serve([{"profile": "h100", "nvlink": False}], fields=[GRAPHICS])
    engine.settled()
    before = engine.processes()
    guest = connect(engine, GUEST)
    guest.ask("watch", fields=[1011], interval_ms=1000)

    def is_refused():
        status = guest.ask("status")["status"]
        assert [worker["kind"] for worker in status["workers"]] == ["nvml"]
        return status["gpus"][0]["fields"][0]["status"] == "no_permission"
    deadline = time.monotonic() + 15
    while not is_refused():  # with no pause, since such a worker would not last
        assert time.monotonic() < deadline
    assert engine.processes() == before


def test_a_stale_socket_is_replaced_and_ours_is_removed(serve, tmp_path):
    path = tmp_path / "s"
    with socket.socket(socket.AF_UNIX) as stale:
        stale.bind(str(path))
    engine = serve("h100", "--socket", path)
    assert run("resume", env={"WARPGAUGE_SOCKET": str(path)}).returncode == 0
    assert engine.stop() == 0 and not path.exists()


def test_a_live_socket_and_a_plain_file_are_left_alone(engine, serve, tmp_path):
    (tmp_path / "notes").write_text("mine")
    for path, cause in ((engine.socket, "another engine"), (tmp_path / "notes", "not a socket")):
        second = serve("h100", "--socket", path)
        assert second.settled().value(UTIL) == 98 and cause in second.log()
        second.stop()
    assert (tmp_path / "notes").read_text() == "mine"
    assert engine.command("resume").stdout.count("GPU") == 2


@needs_root
def test_a_strangers_socket_in_a_shared_folder_is_not_trusted(tmp_path):
    tmp_path.chmod(0o1777)
    with socket.socket(socket.AF_UNIX) as planted:
        planted.bind(str(tmp_path / "s"))
        with acting_as(GUEST, GUEST, []):
            planted.listen()
        done = run("pause", "--socket", tmp_path / "s")
    assert done.returncode == 1 and "not trusted" in done.stderr


def test_an_unknown_group_stops_the_engine():
    done = run("serve", "--simulate", "h100", "-a", "none", "--socket", "none",
               "--control-group", "no-such-group")
    assert done.returncode == 1 and "no-such-group" in done.stderr
