"""`warpgauge record` and its command: the GPU that it sees, its secrets, and an old capture."""

import contextlib
import json
import os
import resource
import signal
import sqlite3
import subprocess

import pytest

from capture_file import Capture
from harness import PROGRAM, run, wait_for

pytestmark = pytest.mark.xdist_group("recording")

BUSY = {"profile": "h100", "load": "tensor"}
SECRET = "hf_s3cret"


@pytest.fixture
def out(tmp_path):
    (tmp_path / "captures").mkdir()
    return tmp_path / "captures" / "out.wgc"


@pytest.fixture
def world(make_world):
    return make_world([BUSY])


def record(world, out, *flags, **options):
    return run("record", "--simulate", world.path, "--rate", 1000, "-o", out, *flags, **options)


def seeing(gpus):
    return {**os.environ, "CUDA_VISIBLE_DEVICES": gpus}


@pytest.fixture
def node(make_world):
    """Only GPU 1 works. The simulated CUDA counts backwards, so there it is number 3."""
    return make_world([{"profile": "h100"}, BUSY, {"profile": "h100", "count": 3}])


@pytest.mark.parametrize("visible, flags", [
    ("3", []), ("3,4", []), ("{uuid}", []), ("0", ["--gpu", 1]), ("", ["--gpu", 1])])
def test_the_gpu_is_the_one_that_the_command_sees_or_the_one_named(node, out, visible, flags):
    uuid = node.gpus()[1]["uuid"]
    visible = visible.format(uuid=uuid)
    done = record(node, out, *flags, "--", "sh", "-c", 'sleep 0.05; echo "$CUDA_VISIBLE_DEVICES"',
                  env=seeing(visible))
    assert (done.returncode, done.stdout) == (0, visible + "\n"), done.stderr
    capture = Capture(out)
    assert (capture.facts["gpu_index"], capture.facts["gpu_uuid"]) == (1, uuid)
    assert capture.mean("sm") == pytest.approx(0.943, 0.01)


def test_a_command_with_every_gpu_keeps_them_all(node, out, monkeypatch):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    done = record(node, out, "--", "sh", "-c", 'sleep 0.05; echo "${CUDA_VISIBLE_DEVICES-all}"')
    assert done.stdout == "all\n" and Capture(out).facts["gpu_index"] == 0


@pytest.mark.parametrize("visible", ["", "9", "-1"])
def test_a_list_with_no_gpu_is_named_as_the_cause(node, out, visible):
    done = record(node, out, "--", "echo", "ran", env=seeing(visible))
    assert (done.returncode, done.stdout) == (1, "") and not out.exists()
    assert f'CUDA_VISIBLE_DEVICES="{visible}" names no whole GPU' in done.stderr


def test_the_chip_of_a_hidden_gpu_is_found(make_world):
    world = make_world([{"profile": "a100", "name": "Prototype"}, {"profile": "h100"}])
    done = run("counters", "list", "--simulate", world.path, "--gpu", 0, "--json", env=seeing("0"))
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["chip"] == "GA100"


def assert_kept(out, done, status):
    assert out.read_bytes() == b"precious" and list(out.parent.iterdir()) == [out]
    assert done.returncode == status, done.stderr


@pytest.mark.parametrize("command, status", [("/no/such/command", 127), ("/dev/null", 126)])
def test_an_old_capture_outlives_a_command_that_cannot_run(world, out, command, status):
    out.write_text("precious")
    done = record(world, out, "--force", "--", command)
    assert_kept(out, done, status)
    assert "is left as it was" in done.stderr


def test_an_old_capture_outlives_a_recording_with_no_sample(make_world, out):
    out.write_text("precious")
    world = make_world({"gpus": [BUSY], "faults": [{"kind": "empty", "until": "cleared"}]})
    assert_kept(out, record(world, out, "--force", "--duration", "100ms"), 1)


@pytest.mark.parametrize("room", [4096, 16384])
def test_an_old_capture_outlives_a_full_disk(world, out, room):
    out.write_text("precious")
    done = record(world, out, "--force", "--duration", "500ms",
                  preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)))
    assert_kept(out, done, 1)
    assert "File too large" in done.stderr


def test_the_new_capture_takes_over_with_its_first_samples_and_grows_there(world, out):
    out.write_text("precious")
    out.chmod(0o640)
    with subprocess.Popen([PROGRAM, "record", "--simulate", world.path, "--rate", "1000",
                           "--force", "-o", out]) as recorder:
        try:
            wait_for(lambda: out.stat().st_size > len("precious"))
            early = len(Capture(out).samples)
            wait_for(lambda: len(Capture(out).samples) > early)
        finally:
            recorder.send_signal(signal.SIGTERM)
    assert recorder.returncode == 0 and early > 0 and Capture(out).facts["clean"] == 1
    assert list(out.parent.iterdir()) == [out] and out.stat().st_mode & 0o777 == 0o640


def shown_command(out, *flags):
    """Every form of the report must be free of the secret, unless a flag asks for it."""
    outputs = [run("report", out, *flags, *form).stdout for form in (
        ["--json"], [], ["--html", "-"], ["--trace", "-"], ["--csv", "-"])]
    assert all(outputs) and (flags or not any(SECRET in output for output in outputs))
    return json.loads(outputs[0])["command"]


# The words, what a new capture names, and what is shown of one that has them joined by spaces.
COMMANDS = [
    (["env", f"HF_TOKEN={SECRET}", "train"], "train", "train"),
    ([f"HF_TOKEN={SECRET}/x", "train", "--fast"], "train", "train"),
    (["env", "-u", "A", f"AUTH=Bearer {SECRET}", "train"], "train", "env"),
    (["env", f"OPTIONS=--key {SECRET} --fast", "train"], "train", "env"),
    (["env", "-S", f"train {SECRET}"], "env", "env"),
    (["train", SECRET, "--key", f"{SECRET}.py"], "train", "train"),
    (["env", "A=b", "python3", "-u", f"/{SECRET}/train.py", SECRET], *["python3 train.py"] * 2),
    (["python3", "-m", "vllm.serve", "--key", SECRET], *["python3 vllm.serve"] * 2),
    (["python3", "my train.py"], "python3 my train.py", "python3 my"),
    (["sh", "-c", f"train {SECRET}.sh"], "sh", "sh"),
    (["bash", "train", SECRET], "bash train", "bash train"),
    (["srun", f"--export=K={SECRET}.py", "python", "-u", "train.py"], *["srun train.py"] * 2),
    (["./train.sh", f"{SECRET}.py"], "train.sh", "train.sh"),
]


@pytest.mark.parametrize("words, name, _", COMMANDS)
def test_a_capture_names_only_the_program_and_its_script(world, out, words, name, _):
    # With no path to search nothing is run, and the capture is made all the same.
    record(world, out, "--", *words, env={**os.environ, "PATH": str(out.parent)}, cwd=out.parent)
    assert SECRET.encode() not in out.read_bytes()
    assert Capture(out).facts["command"] == name == shown_command(out)


@pytest.mark.parametrize("words, _, name", COMMANDS)
def test_the_report_of_a_capture_with_arguments_leaves_them_out(world, out, words, _, name):
    record(world, out, "--duration", "20ms")
    with contextlib.closing(sqlite3.connect(out)) as db, db:
        db.execute("DELETE FROM facts WHERE key = 'command_is_short'")
        db.execute("UPDATE facts SET value = ? WHERE key = 'command'", [" ".join(words)])
    assert shown_command(out) == name


def test_arguments_are_kept_privately_and_shown_only_on_request(world, out):
    out.write_text("old")
    record(world, out, "--force", "--full-command", "--", "env", f"K={SECRET}", "sleep", "0.05")
    assert out.stat().st_mode & 0o777 == 0o600 and shown_command(out) == "env"
    assert shown_command(out, "--full-command") == f"env K={SECRET} sleep 0.05"
