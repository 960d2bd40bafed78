"""`warpgauge record` on the simulator."""

import os
import pty
import re
import resource
import select
import shutil
import signal
import statistics
import subprocess
import sys
import time

import pytest

from capture_file import Capture, read_if_there
from faults import inject
from harness import BUILD, PROGRAM, SM, run, wait_for

# A sanitized recorder needs a good part of a core to keep up, so only one runs at a time.
pytestmark = pytest.mark.xdist_group("recording")

DEFAULT = ["clock", "graphics", "sm", "occupancy", "tensor", "dram_read", "dram_write", "pcie_rx",
           "pcie_tx"]
L2_HIT_RATE = "LTS.TriageCompute.lts__average_t_sector_hit_rate_realtime"
BUSY = {"profile": "h100", "load": "tensor"}
# For recordings of no fixed length. At the default rate a busy machine falls ever further behind.
GENTLE = ["--rate", 1000]


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.wgc"


@pytest.fixture
def world(make_world):
    return make_world([BUSY])


@pytest.fixture
def start(out):
    """start(world, flags...): a recorder at a gentle rate that has stored its first samples."""
    started = []

    def begin(world, *flags):
        line = [PROGRAM, "record", "--simulate", world.path, "-o", out, *GENTLE, *flags]
        started.append(subprocess.Popen(list(map(str, line)), stderr=subprocess.PIPE, text=True))
        wait_for(lambda: (capture := read_if_there(out)) and capture.samples)
        return started[-1]

    yield begin
    for process in started:
        process.kill()
        process.wait()


def record(world, out, *flags, **options):
    return run("record", "--simulate", world.path, "-o", out, *flags, **options)


def recorded(world, out, *flags):
    done = record(world, out, *flags)
    assert done.returncode == 0, done.stderr
    assert_closed_cleanly(world)
    return Capture(out)


def assert_closed_cleanly(world):
    assert [(gpu["owner"], gpu["unclean_exits"]) for gpu in world.gpus()] == \
        [(None, 0)] * len(world.gpus())


def test_default_capture_has_every_sample_and_the_true_values(world, out):
    capture = recorded(world, out, "--duration", "1")
    assert capture.pragmas == {"application_id": 0x57475543, "user_version": 2,
                               "integrity_check": "ok"}
    assert capture.names == DEFAULT == [role for _, _, role in capture.metrics]
    assert (len(capture.samples), capture.gaps, capture.unaccounted_ns()) == (10000, [], 0)
    for name, truth in {"graphics": 0.978, "sm": 0.943, "occupancy": 0.139, "tensor": 0.916,
                        "clock": 1.66e9, "pcie_rx": 2 ** 19}.items():
        assert capture.mean(name) == pytest.approx(truth, rel=0.02)
    assert capture.mean("dram_read") + capture.mean("dram_write") == pytest.approx(0.233, 0.01)
    assert capture.facts.items() >= {"clean": 1, "end_cause": "duration", "simulated": 1,
                                     "chip": "GH100", "gpu_uuid": world.gpus()[0]["uuid"]}.items()


def test_a_millisecond_on_and_off_shows_as_such_on_the_gpu_asked_for(make_world, out):
    pulses = [{"seconds": 0.001, "like": "tensor"}, {"seconds": 0.001}]
    world = make_world([BUSY, {"profile": "h100", "load": pulses}])
    on, off = recorded(world, out, "--gpu", 1, "--duration", "300ms").run_lengths_ms("graphics")
    assert len(on) > 140
    assert [statistics.median(on), statistics.median(off)] == pytest.approx([1, 1], abs=0.11)


def test_several_gpus_share_one_file_and_the_time_of_day(make_world, out):
    world = make_world([BUSY, {"profile": "h100"}, {"profile": "a100", "load": "one-thread"}])
    before = time.time_ns()
    first = recorded(world, out, *GENTLE, "--gpu", "2,0,2", "--duration", "100ms")
    second = Capture(out, 1)
    assert [(gpu["gpu_index"], gpu["chip"], gpu["sm_count"], gpu["compute_capability"])
            for gpu in first.gpus] == [(2, "GA100", 108, 80), (0, "GH100", 132, 90)]
    assert second.facts["dram_bytes_per_s"] == pytest.approx(3352e9, 0.001) and not first.notes
    assert first.mean("sm") < 0.02 and second.mean("sm") == pytest.approx(0.943, 0.01)
    assert before < second.facts["started_ns"] + second.samples[0][0] < time.time_ns()
    assert first.samples[0][0] < second.samples[0][0] and len(second.samples) == 100
    every = recorded(world, out, *GENTLE, "--force", "--gpu", "all", "--duration", "10ms")
    assert len(every.gpus) == 3


def test_an_image_that_is_cleared_by_copying_gives_each_sample_once(world):
    """As above 15 kHz, which a busy machine cannot keep up with."""
    done = subprocess.run([BUILD / "programs/recycle_images", world.gpus()[0]["uuid"]], text=True,
                          capture_output=True, env=world.environment())
    starts, ends = zip(*map(str.split, done.stdout.splitlines()))
    assert done.returncode == 0 and len(starts) >= 5 and starts[1:] == ends[:-1]


def test_a_burst_loses_nothing(world, out):
    capture = recorded(world, out, "--rate", 100000, "--duration", "50ms")
    assert (len(capture.samples), capture.gaps) == (5000, [])


@pytest.mark.parametrize("profile", ["t4", "a100", "rtx-4080", "h100"])
@pytest.mark.parametrize("preset", ["default", "memory", "pipes", "links"])
def test_presets_work_on_every_chip(make_world, out, profile, preset):
    world = make_world([{**BUSY, "profile": profile}])
    capture = recorded(world, out, "--metrics", preset, "--rate", 1000, "--duration", "100ms")
    assert 70 < len(capture.samples) < 170 and not capture.gaps
    assert len(capture.names) >= 4 and capture.mean("graphics") == pytest.approx(0.978, 0.01)


def test_a_chip_that_lacks_a_metric_records_the_rest_and_says_so(make_world, out):
    done = record(make_world([{**BUSY, "profile": "t4"}]), out, "--duration", "50ms")
    capture = Capture(out)
    assert "not recorded on TU104: tensor" in done.stderr and "tensor" in capture.facts["omitted"]
    assert capture.names == [name for name in DEFAULT if name != "tensor"]


def test_a_list_takes_roles_fields_and_catalog_names(world, out):
    capture = recorded(world, out, "--duration", "50ms", "--metrics",
                       f"{SM},{L2_HIT_RATE.upper()},dram,dram")
    assert capture.names == ["clock", SM, L2_HIT_RATE + ".pct", "dram"]
    assert [role for _, _, role in capture.metrics] == ["clock", "sm", "", "dram"]
    assert capture.mean(L2_HIT_RATE + ".pct") == pytest.approx(94.3, 0.01)


def test_several_passes_are_refused_with_sets_that_work(world, out):
    done = record(world, out, "--metrics", "sm,dfma,graphics")
    sets = re.findall(r"--metrics (\S+)", done.stderr)
    assert done.returncode == 1 and not out.exists() and sets == ["sm,graphics", "dfma"]
    for metrics in sets:
        assert recorded(world, out, "--force", "--duration", "20ms", "--metrics", metrics).samples


@pytest.mark.parametrize("flags, message", [
    (["--metrics", "tensr"], "Did you mean tensor?"),
    (["--metrics", "sm__cycles_activ"], "Did you mean sm__cycles_active?"),
    (["--metrics", "DCGM_FI_PROF_SM_ACTIV"], f"Did you mean {SM}?"),
    (["--metrics", "DCGM_FI_DEV_GPU_TEMP"], "does not come from counters"),
    (["--metrics", "sm,,dram"], "1 to 32 names"),
    (["--metrics", "sm__pipe_fma_cycles_active"], "27"),
    (["--gpu", "1"], "no such GPU"),
    (["--gpu", "0,"], "numbers separated by commas"),
    (["--rate", "100001"], "--rate"),
    (["--rate", "100000"], "give a --duration"),
    (["--rate", "100000", "--duration", "1", "--buffer", "500"], "500 MiB hold 0.2 s"),
])
def test_bad_input_is_named_and_nothing_is_lost_or_run(world, out, tmp_path, flags, message):
    out.write_text("precious")
    done = record(world, out, "--force", *flags, "--", "touch", tmp_path / "ran")
    assert done.returncode == 1 and message in done.stderr
    assert out.read_text() == "precious" and not (tmp_path / "ran").exists()
    assert_closed_cleanly(world)


def test_an_existing_file_is_replaced_only_with_force(world, out):
    out.write_text("precious")
    done = record(world, out, "--duration", "20ms")
    assert done.returncode == 1 and "--force" in done.stderr and out.read_text() == "precious"
    assert len(recorded(world, out, "--force", "--duration", "20ms").samples) == 200


@pytest.mark.parametrize("command, status", [
    (["true"], 0), (["sh", "-c", "exit 7"], 7), (["sh", "-c", "kill -9 $$"], 137),
    (["no-such-command'; --"], 127)])
def test_the_commands_exit_status_is_passed_on(world, out, command, status):
    assert record(world, out, "--", *command).returncode == status
    assert Capture(out).facts.items() >= {"exit_status": status, "clean": 1, "end_cause": "command",
                                          "command": command[0]}.items()
    assert_closed_cleanly(world)


def test_a_command_outlives_the_duration(world, out):
    done = record(world, out, "--duration", "50ms", "--", "sh", "-c", "sleep 0.5; exit 3")
    assert done.returncode == 3 and len(Capture(out).samples) == 500


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize("command", [[], ["--", "sleep", "60"]])
def test_a_signal_ends_it_cleanly(world, out, start, number, command):
    process = start(world, *command)
    process.send_signal(number)
    assert process.wait(15) == (128 + number if command else 0)
    assert Capture(out).facts["clean"] == 1
    assert_closed_cleanly(world)


def test_the_file_alone_is_readable_after_sigkill(world, out, start, tmp_path):
    process = start(world)
    wait_for(lambda: len(Capture(out).samples) >= 2000)
    process.kill()
    process.wait()
    capture = Capture(shutil.copy(out, tmp_path / "copy"))
    assert capture.pragmas["integrity_check"] == "ok" and "clean" not in capture.facts
    assert len(capture.samples) >= 2000 and [out] == list(tmp_path.glob("out*"))


def test_a_full_disk_leaves_a_readable_file(world, out):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (300001, 300001))

    done = record(world, out, preexec_fn=limit)
    capture = Capture(out)
    assert done.returncode == 1 and "File too large" in done.stderr
    assert capture.pragmas["integrity_check"] == "ok" and capture.samples
    assert capture.facts["clean"] == 0 and "File too large" in capture.facts["end_cause"]
    assert_closed_cleanly(world)


@pytest.mark.parametrize("fault, reason", [
    ({"kind": "overflow"}, "overflow"),
    ({"kind": "empty"}, "silence"),
    ({"kind": "still"}, "frozen"),
    ({"kind": "frozen"}, "frozen"),
    ({"kind": "impossible", "until": "session"}, "impossible"),
    ({"kind": "error", "call": "cuptiPmSamplingDecodeData", "count": 2}, "error"),
])
def test_a_fault_is_a_named_gap_and_sampling_carries_on(serve, start, out, fault, reason):
    injector = serve([BUSY], "--profiling-source", "none", "--allow-injection")
    process = start(injector.world)
    inject(injector, gpu=0, **fault)

    def has_carried_on():
        capture = Capture(out)
        return capture.gaps and any(sample[0] > capture.gaps[-1].end + 5e8
                                    for sample in capture.samples[-1:])

    wait_for(has_carried_on)
    process.terminate()
    assert process.wait(15) == 0, process.stderr.read()
    assert_closed_cleanly(injector.world)
    capture = Capture(out)
    assert {gap.reason for gap in capture.gaps} == {reason}
    assert capture.samples[-1][0] > capture.gaps[-1].end and capture.unaccounted_ns() < 1e6
    # The one sample in which a freeze begins is diluted.
    assert sum(abs(value - 0.943) > 0.01 for value in capture.column("sm")) <= 1


def test_a_real_overflow_is_a_gap_and_no_samples_is_a_failure(world, out):
    done = record(world, out, "--buffer", 1, "--duration", "500ms")
    capture = Capture(out)
    assert done.returncode == (0 if capture.samples else 1)
    assert capture.gaps[0].reason == "overflow" and "overflowed" in done.stderr
    assert_closed_cleanly(world)


@pytest.mark.parametrize("buffer_mib, reasons", [(64, []), (4, ["image_full"])])
def test_a_delay_loses_only_what_does_not_fit(world, out, start, buffer_mib, reasons):
    process = start(world, "--duration", "3", "--buffer", buffer_mib)
    process.send_signal(signal.SIGSTOP)
    time.sleep(0.8)
    process.send_signal(signal.SIGCONT)
    assert process.wait(15) == 0
    capture = Capture(out)
    assert [gap.reason for gap in capture.gaps][:1] == reasons and capture.unaccounted_ns() == 0
    assert reasons or len(capture.samples) == 3000


def test_it_borrows_one_gpus_counters_and_the_command_does_not_inherit_them(serve, out):
    engine = serve([{**BUSY, "profile": "a100", "count": 2}], "-c", 200, fields=[SM])
    engine.until(lambda page: page.value(SM, 0) and page.value(SM, 1))
    refused = record(engine.world, out, "--duration", "20ms")
    assert refused.returncode == 1 and "--socket" in refused.stderr

    script = ("import os, stat\n"
              "for fd in os.listdir('/proc/self/fd'):\n"
              "    path = f'/proc/self/fd/{fd}'\n"
              "    if int(fd) > 2 and os.path.exists(path):\n"
              "        assert not stat.S_ISSOCK(os.stat(path).st_mode)\n")
    done = record(engine.world, out, *GENTLE, "--socket", engine.socket,
                  "--", sys.executable, "-c", script)
    assert done.returncode == 0, done.stderr
    assert Capture(out).mean("sm") == pytest.approx(0.943, 0.01)
    engine.until(lambda page: page.value(SM, 0))


def test_the_engine_gets_the_counters_back_after_sigkill(serve, start):
    engine = serve([{**BUSY, "profile": "a100", "count": 2}], "-c", 200, fields=[SM])
    engine.until(lambda page: page.value(SM, 0))
    process = start(engine.world, "--socket", engine.socket)
    engine.until(lambda page: page.missing(0) == {SM: "paused"} and page.value(SM, 1))
    process.kill()
    engine.until(lambda page: page.value(SM, 0))


def test_progress_shows_on_a_terminal_only(world, out):
    ours, theirs = pty.openpty()
    shown = bytearray()

    def counts_samples():
        if select.select([ours], [], [], 0)[0]:
            shown.extend(os.read(ours, 4096))
        return re.search(rb"s of 60.5 s, [1-9]\d* samples", shown)

    with subprocess.Popen([PROGRAM, "record", "--simulate", world.path, "-o", out,
                           *map(str, GENTLE), "--duration", "60500ms"], stderr=theirs) as process:
        try:
            wait_for(counts_samples, what=lambda: shown)
        finally:
            process.terminate()
    assert process.returncode == 0
    os.close(ours)
    os.close(theirs)
    assert record(world, out, "--force", "--duration", "20ms").stderr.count("samples") == 1
