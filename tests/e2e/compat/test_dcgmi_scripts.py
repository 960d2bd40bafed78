"""What scripts written for DCGM match in dcgmi's output, with both streams merged as they do."""

import json
import os
import pty
import subprocess

import pytest

from harness import BUILD, UTIL, Engine, World, wait_for

# Slurm sets the variable for every job, and dcgmi has a note about it.
IN_A_JOB = {"CUDA_VISIBLE_DEVICES": "0"}


def dcgmi(socket, line, stderr=subprocess.STDOUT, **variables):
    return subprocess.run([BUILD / "dcgmi", *line.split()], text=True, timeout=60,
                          stdout=subprocess.PIPE, stderr=stderr,
                          env={**os.environ, "WARPGAUGE_SOCKET": str(socket), **variables})


@pytest.fixture(scope="module")
def socket(tmp_path_factory):
    folder = tmp_path_factory.mktemp("node")
    with Engine(folder / "e", world=World(folder / "w", "h100"), fields=[UTIL]) as engine:
        engine.settled()
        yield engine.socket


def test_a_check_that_sets_watches_when_told_to_fails_a_lost_gpu(serve):
    engine = serve([{"profile": "h100", "count": 2}], "--allow-injection", "-c", 200)
    engine.settled()
    engine.inject("lost", "--gpu", 1)
    wait_for(lambda: engine.status()["gpus"][1]["health"]["level"] == "failed")
    first = dcgmi(engine.socket, "health -c").stdout
    assert "Health watches not enabled. Please enable watches." in first
    dcgmi(engine.socket, "health -s a")
    report = json.loads(dcgmi(engine.socket, "health -c -j").stdout)
    assert report["body"]["Overall Health"] == {"value": "Failure"}


@pytest.mark.parametrize("line, key", [
    ("group -l -j", "Groups"), ("group -g 0 -ij", "0"), ("fieldgroup -i -g 1 -j", "Field IDs"),
    ("modules -l -j", "Core"), ("modules --denylist health --json", "Return"),
    ("profile -l -j", "0_0"), ("health -f -j", "PCIe")])
def test_with_j_there_is_nothing_but_json(socket, line, key):
    assert key in json.loads(dcgmi(socket, line, **IN_A_JOB).stdout)["body"]


def test_an_engine_of_its_own_does_not_spoil_the_json():
    done = dcgmi("none", "modules -l -j", WARPGAUGE_SIMULATE="k80")
    profiling = json.loads(done.stdout)["body"]["Profiling"]["children"]
    assert profiling["State"] == {"value": "Failed to load"}


def test_field_groups_parse_whether_or_not_the_first_line_is_skipped(socket):
    first, documents = dcgmi(socket, "fieldgroup -l -j").stdout.split("\n", 1)
    assert first == ""
    listed = json.loads("[" + documents.replace("\n}\n{", "\n},{") + "]")
    assert [one["body"]["ID"]["value"] for one in listed] == ["1", "2", "3"]


def test_a_terminal_gets_the_notes_beside_json(socket):
    screen, terminal = pty.openpty()
    with open(screen, "rb", buffering=0) as shown, open(terminal, "wb") as stderr:
        assert json.loads(dcgmi(socket, "group -l -j", stderr, **IN_A_JOB).stdout)["header"]
        assert b"CUDA_VISIBLE_DEVICES is ignored" in shown.read(4096)


def test_a_failure_with_no_json_keeps_its_cause(tmp_path):
    done = dcgmi(tmp_path / "absent", "group -l -j")
    first, second, cause = done.stdout.splitlines()
    assert done.returncode == 235 and "unable to establish a connection" in first
    assert "Unable to connect to host engine" in second and str(tmp_path / "absent") in cause


def test_the_version_line_names_the_interface():
    done = dcgmi("none", "--version")
    assert (done.returncode, done.stdout) == (0, "dcgmi  version: 4.6.0\n")


@pytest.mark.parametrize("line, what", [
    ("-g 9 -i", "retrieve information about group 9"), ("-d 9", "remove the group"),
    ("-g 9 -a 0", "change the group"), ("-g 9 -r 0", "change the group")])
def test_an_unknown_group_is_reported_in_dcgms_words(socket, line, what):
    done = dcgmi(socket, f"group {line}")
    assert (done.returncode, done.stdout) == (
        251, f"Error: Unable to {what}. Return: The Group is not found.\n")


def test_other_verbs_give_the_status_text_too(socket):
    done = dcgmi(socket, "dmon -e 150 -g 9")
    assert done.returncode == 251
    assert done.stdout.endswith("The Group is not found. Return: Setting not configured.\n")
