"""What embedded mode promises the program that loads libdcgm.so.4."""

import collections
import contextlib
import ctypes
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

import dcgm_binding
from dcgm_binding import ALL_GPUS, AUTO, FP64_BLANK, MANUAL, C, Struct
from dcgm_fixtures import join_fixture, library_fixture  # noqa: F401
from harness import PLAIN_BUILD, wait_for


def processes_of(world):
    """The name and pid of each live process that was told of that world, but for Python."""
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            name = (folder / "comm").read_text().strip()
            if bytes(world.path) in (folder / "environ").read_bytes() and "python" not in name:
                found.append((name, int(folder.name)))
    return sorted(found)


@contextlib.contextmanager
def caller(world, script):
    """A Python program with the library as `dcgm`. pause() prints a line, and waits for one."""
    start = ("import ctypes, os, signal, sys, dcgm_binding\n"
             f"dcgm = dcgm_binding.Library({str(PLAIN_BUILD / 'libdcgm.so.4')!r})\n"
             "def pause(): print('paused', flush=True); sys.stdin.readline()\n")
    variables = {"PYTHONPATH": os.path.dirname(dcgm_binding.__file__), "WARPGAUGE_SOCKET": "none",
                 "WARPGAUGE_SIMULATE": str(world.path)}
    with subprocess.Popen([sys.executable, "-c", start + script], env=variables, text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          start_new_session=True) as process:
        try:
            assert process.stdout.readline() == "paused\n"
            yield process
        finally:
            process.kill()


MANNERS = """
def state():
    lines = [line for line in open("/proc/self/status") if line[:6] in ("SigBlk", "SigIgn")]
    return lines, [signal.getsignal(n) for n in range(1, 32)], sorted(os.listdir("/proc/self/fd"))

def has_child():
    try:
        return os.waitpid(-1, os.WNOHANG) is not None
    except ChildProcessError:
        return False

caught = []
for number in (signal.SIGCHLD, signal.SIGPIPE, signal.SIGINT):
    signal.signal(number, lambda number, _: caught.append(number))
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
before = state()
reader, writer = os.pipe()
os.set_inheritable(writer, True)
dcgm.start()
os.killpg(0, signal.SIGINT)
dcgm.watch(0x7fffffff, [150], 1)
os.close(writer)
assert os.read(reader, 1) == b""
os.close(reader)
assert not has_child() and "nvidia" not in open("/proc/self/maps").read()
assert len(os.listdir("/proc/self/task")) == 1 and state()[:2] == before[:2]
pause()
assert dcgm.latest(0, [150])[0].value is not None
dcgm.Shutdown()
assert (state(), has_child(), caught) == (before, False, [signal.SIGINT])
pause()
"""


def test_the_callers_signals_children_and_descriptors_are_left_alone(plain_build, make_world):
    world = make_world("h100")
    with caller(world, MANNERS) as process:
        running = processes_of(world)
        assert [name for name, _ in running] == ["warpgauge", "wg-launcher", "wg-nvml"]
        assert "SigBlk:\t0000000000000000" in Path(f"/proc/{running[0][1]}/status").read_text()
        print(file=process.stdin, flush=True)
        assert process.stdout.readline() == "paused\n"
        assert processes_of(world) == []


def test_a_caller_that_adopts_orphans_and_has_no_streams_is_left_nothing(plain_build, make_world):
    with caller(make_world("h100"), """
ctypes.CDLL(None).prctl(36, 1)  # PR_SET_CHILD_SUBREAPER, as if it were a container's first
output = os.dup(1)
os.closerange(0, 3)
dcgm.start()
assert dcgm.gpus() == [0] and not any(os.path.exists(f"/proc/self/fd/{n}") for n in range(3))
dcgm.Shutdown()
assert not open(f"/proc/self/task/{os.getpid()}/children").read()
os.write(output, b"paused\\n")
"""):
        pass


def test_the_engine_ends_with_its_caller_even_if_a_forked_child_lives_on(plain_build, make_world):
    world = make_world("h100")
    with caller(world, """
dcgm.start()
reader, writer = os.pipe()
if os.fork() == 0:
    os.write(writer, b"%d" % dcgm.status("UpdateAllFields", dcgm.handle, 1))
    sys.stdin.read()
    os._exit(0)
assert os.read(reader, 9) == b"-10" and dcgm.gpus() == [0]
pause()
""") as process:
        assert processes_of(world)
        process.kill()
        wait_for(lambda: not processes_of(world))


def test_a_hundred_cycles_of_loading_leave_nothing(plain_build, make_world, serve):
    world, running = make_world("h100"), serve("h100")
    # With caches and an arena for each thread, the heap would depend on how the threads had raced.
    printed = subprocess.check_output(
        [PLAIN_BUILD / "programs/dcgm_cycles", PLAIN_BUILD / "libdcgm.so.4", "100", running.socket],
        text=True,
        env={"WARPGAUGE_SIMULATE": str(world.path),
             "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0:glibc.malloc.arena_max=1"},
        timeout=600)
    cycles = [tuple(map(int, line.split())) for line in printed.splitlines()]
    heap, mappings, threads, descriptors = zip(*cycles)
    assert len(cycles) == 100 and set(threads) == {1} and set(descriptors) == {4}
    # The first cycles leave the C library its buffer for output, and a thread's stack.
    assert max(heap[10:]) <= max(heap[:10]) and max(mappings[10:]) <= max(mappings[:10])
    assert processes_of(world) == []


def test_a_crash_of_the_driver_or_the_engine_does_not_reach_the_caller(dcgm, make_world,
                                                                       monkeypatch):
    world = make_world("h100")
    monkeypatch.setenv("WARPGAUGE_SIMULATE", str(world.path))
    dcgm.start().watch(ALL_GPUS, [150], 0.1)
    os.kill(dict(processes_of(world))["wg-nvml"], signal.SIGKILL)
    crashed = time.time() * 1e6
    wait_for(lambda: (one := dcgm.latest(0, [150])[0]).value and one.time > crashed + 2e5)

    os.kill(dict(processes_of(world))["warpgauge"], signal.SIGKILL)
    crashed = time.time() * 1e6
    wait_for(lambda: (one := dcgm.latest(0, [150])[0]).value and one.time > crashed + 2e5)


def test_it_joins_the_running_engine_and_starts_no_other(dcgm, join, monkeypatch):
    monkeypatch.setenv("WARPGAUGE_SIMULATE", "no such scenario")
    engine = join([{"profile": "h100", "count": 3}])
    assert dcgm.gpus() == [0, 1, 2]
    dcgm.stop()
    assert engine.process.poll() is None


def test_a_start_that_fails_says_why(dcgm, monkeypatch, capfd):
    monkeypatch.setenv("WARPGAUGE_SIMULATE", "no such scenario")
    dcgm.Init()
    assert dcgm.status("StartEmbedded", AUTO, ctypes.byref(ctypes.c_uint64())) == C.ST_INIT_ERROR
    assert "no such scenario" in capfd.readouterr().err


def test_the_order_of_starting_and_stopping(dcgm):
    handle = ctypes.byref(ctypes.c_uint64())
    assert dcgm.status("StartEmbedded", AUTO, handle) == C.ST_UNINITIALIZED
    dcgm.Init()
    assert dcgm.status("StartEmbedded", 3, handle) == dcgm.status("StartEmbedded", AUTO, None) == -1
    assert dcgm.start().handle == dcgm.out("StartEmbedded", AUTO) == 0x7fffffff
    assert dcgm.status("UpdateAllFields", ctypes.c_uint64(0xdead7fffffff), 1) == 0
    assert dcgm.status("UpdateAllFields", 5, 1) == C.ST_CONNECTION_NOT_VALID
    dcgm.StopEmbedded(dcgm.handle)
    assert dcgm.status("UpdateAllFields", dcgm.handle, 1) == C.ST_UNINITIALIZED


@pytest.mark.parametrize("version", [1, 2, 3])
def test_starting_with_a_log_and_without_profiling(dcgm, tmp_path, version):
    log = ctypes.create_string_buffer(bytes(tmp_path / "log"))
    params = Struct(f"dcgmStartEmbeddedV2Params_v{version}", opMode=AUTO, denyListCount=1,
                    logFile=ctypes.addressof(log), severity=C.DcgmLoggingSeverityInfo,
                    **{"denyList[0]": C.DcgmModuleIdProfiling})
    dcgm.Init()
    dcgm.StartEmbedded_v2(params)
    assert dcgm.status("ProfGetSupportedMetricGroups", params["dcgmHandle"],
                       Struct("dcgmProfGetMetricGroups_v3")) == C.ST_MODULE_NOT_LOADED
    dcgm.Shutdown()
    assert "stopping" in (tmp_path / "log").read_text()


def test_manual_mode_samples_only_when_told(dcgm):
    field_group = dcgm.start(mode=MANUAL).watch(ALL_GPUS, [150], 0.01)
    [first], cursor = dcgm.since(ALL_GPUS, field_group)
    time.sleep(0.3)
    assert dcgm.since(ALL_GPUS, field_group, cursor)[0] == [(0, 150, C.ST_NO_DATA, 0, None)]
    dcgm.UpdateAllFields(dcgm.handle, 1)
    [second], _ = dcgm.since(ALL_GPUS, field_group, cursor)
    assert second.value == first.value > 0 and second.time >= first.time + 3e5


@pytest.mark.parametrize("is_tcp", [True, False])
def test_engine_run_serves_other_clients_until_the_stop(dcgm, tmp_path, is_tcp):
    path = tmp_path / "socket"
    path.touch()
    # Bound and not listening, it keeps the port from other tests and lets the library have it.
    with socket.socket() as reserved:
        reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reserved.bind(("127.0.0.1", 0))
        port = reserved.getsockname()[1]
        arguments = (port, "127.0.0.1", 1) if is_tcp else (0, str(path), 0)
        assert dcgm.status("EngineRun", *arguments) == C.ST_UNINITIALIZED
        embedded = dcgm.start().handle
        dcgm.EngineRun(*arguments)
        group = dcgm.group([0])
        assert dcgm.start(f"127.0.0.1:{port}" if is_tcp else f"unix://{path}").members(group) == [0]
    dcgm.StopEmbedded(embedded)
    assert dcgm.status("UpdateAllFields", dcgm.handle, 1) == C.ST_CONNECTION_NOT_VALID


def test_engine_run_overwrites_no_file(dcgm, tmp_path):
    (tmp_path / "mine").write_text("kept")
    assert dcgm.start().status("EngineRun", 0, str(tmp_path / "mine"), 0) == C.ST_INIT_ERROR
    assert (tmp_path / "mine").read_text() == "kept"


LOAD = {"like": "tensor", "power_w": 431, "temperature_c": 61}
TRUTH = {150: 61, 155: 431, 1004: 0.916}


def is_blank(value):
    return value >= FP64_BLANK


def test_eight_threads_poll_through_a_fault_and_a_recovery(plain_build, serve):
    """The client and the library have ThreadSanitizer, which makes a race the exit status."""
    engine = serve([{"profile": "h100", "count": 2, "load": LOAD}], "--allow-injection")
    samples, cursors, xids = collections.defaultdict(list), {}, []

    def read(lines):
        for name, *words in map(str.split, lines):
            if name == "xid":
                xids.append(int(words[0]))
            elif words[0] == "cursor":
                cursors[name] = int(words[1])
            else:
                samples[name].append((*map(int, words[:3]), float(words[3])))

    def await_newest(blank):
        def holds(name, field):
            assert pollers.poll() is None
            values = [one[3] for one in list(samples[name]) if one[:2] == (1, field)]
            return values and is_blank(values[-1]) == blank
        wait_for(lambda: all(holds(name, field) for name in "01234567" for field in TRUTH), 90,
                 engine.log)
        return time.time() * 1e6

    # Older ThreadSanitizers cannot start where the kernel spreads addresses as widely as it may.
    with subprocess.Popen(["setarch", "-R", PLAIN_BUILD / "programs/dcgm_pollers"], text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          env={**os.environ, "WARPGAUGE_SOCKET": str(engine.socket)}) as pollers:
        reader = threading.Thread(target=read, args=[pollers.stdout])
        reader.start()
        try:
            await_newest(blank=False)
            engine.inject("xid", "--gpu", 1, "--code", 31)
            wait_for(lambda: xids)
            engine.inject("error", "--gpu", 1, "--until", "cleared")
            noticed = await_newest(blank=True)
            time.sleep(0.5)
            cured = time.time() * 1e6
            engine.inject("clear")
            await_newest(blank=False)
        finally:
            pollers.stdin.close()
            reader.join()
    assert (pollers.returncode, xids, len(cursors)) == (0, [31], 8)

    kept = samples["all"]
    assert len({one[:3] for one in kept}) == len(kept)
    for name, cursor in cursors.items():
        # A stable sort by series leaves each series in the order in which it came.
        assert sorted(samples[name], key=lambda one: one[:2]) == [
            one for one in kept if one[2] < cursor]
    for gpu, field, at, value in kept:
        if not is_blank(value):
            assert value == pytest.approx(TRUTH[field], abs=0.005)
            assert not (gpu == 1 and noticed < at < cured)
