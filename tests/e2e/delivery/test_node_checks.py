"""The installed checks for Slurm and node-problem-detector, on simulated GPUs."""

import json
import os
import subprocess

import pytest

from harness import PLAIN_BUILD, PROGRAM, wait_for

OURS = "warpgauge: FAILED (simulated): 1 of 2 GPUs well. GPU 1: Xid 48: "
SCONTROL = """#!/bin/sh
cd "$(dirname "$0")"
if [ "$*" = "show node gpu07" ]; then cat node; else printf '%s\\n' "$@" >>calls; fi
"""
# As Slurm 22.05 prints a node, with fewer lines.
NODE = """NodeName=gpu07 Arch=x86_64 CoresPerSocket=1
   State={} ThreadsPerCore=1 TmpDisk=0 Weight=1 Owner=N/A MCS_label=N/A
   NextState=RESUME
{}   Comment=Reason=warpgauge: x
"""


@pytest.fixture(scope="module")
def staged(tmp_path_factory):
    folder = tmp_path_factory.mktemp("staged")
    subprocess.run(["cmake", "--install", PLAIN_BUILD, "--prefix", "/usr"], check=True,
                   env={**os.environ, "DESTDIR": str(folder)}, stdout=subprocess.DEVNULL)
    return folder


class Node:
    def __init__(self, folder, staged, engine):
        self.bin, self.staged, self.engine = folder / "bin", staged, engine
        self.flags = ["--socket", engine.socket]
        self.bin.mkdir()
        (self.bin / "warpgauge").symlink_to(PROGRAM)
        self.stand_in("scontrol", SCONTROL)
        self.config = json.loads(
            (staged / "usr/share/warpgauge/node-problem-detector/warpgauge.json").read_text())

    def stand_in(self, name, text):
        (self.bin / name).unlink(missing_ok=True)
        (self.bin / name).write_text(text)
        (self.bin / name).chmod(0o755)

    def run(self, path, *arguments):
        return subprocess.run(
            [f"{self.staged}{path}", *arguments, *self.flags], capture_output=True, text=True,
            env={**os.environ, "PATH": f"{self.bin}:/usr/bin:/bin", "SLURMD_NODENAME": "gpu07"},
            timeout=60)

    def become(self, verdict):
        if verdict == "failed":
            self.engine.inject("xid", "--gpu", 1, "--code", 48)
        elif verdict == "warning":
            self.engine.inject("xid", "--gpu", 1, "--code", 63)
        elif verdict == "unknown":
            self.engine.command("release", "--gpu", 1, check=True)
        status = ["well", "warning", "failed", "unknown"].index(verdict)
        wait_for(lambda: self.engine.command("health").returncode == status, what=self.engine.log)

    def slurm(self, state, reason=None, status=0):
        """The arguments of the updates that one check makes to a node in that state."""
        line = "" if reason is None else f"   Reason={reason} [root@2026-01-05T10:00:00]\n"
        (self.bin / "node").write_text(NODE.format(state, line))
        (self.bin / "calls").write_text("")
        done = self.run("/usr/share/warpgauge/slurm/health-check")
        assert done.returncode == status, done.stderr
        return (self.bin / "calls").read_text().splitlines()

    def conditions(self):
        """The exit status of each condition's rule, and the message of the last."""
        statuses = {}
        for rule in self.config["rules"]:
            done = self.run(rule["path"], *rule["args"])
            [message] = done.stdout.splitlines()
            assert len(message.encode()) <= self.config["pluginConfig"]["max_output_length"]
            statuses[rule["condition"]] = done.returncode
        assert list(statuses) == [condition["type"] for condition in self.config["conditions"]]
        return list(statuses.values()), message


@pytest.fixture
def node(tmp_path, staged, serve):
    node = Node(tmp_path, staged, serve([{"profile": "h100", "count": 2}], "--allow-injection"))
    node.become("well")
    return node


def test_slurm_drains_a_failed_node_once_and_undrains_it_when_mended(node):
    assert node.slurm("MIXED") == []
    node.become("failed")
    *update, reason = node.slurm("MIXED")
    assert update == ["update", "NodeName=gpu07", "State=DRAIN"]
    assert reason.startswith("Reason=" + OURS)
    assert node.slurm("MIXED+DRAIN", reason.removeprefix("Reason=")) == []
    assert node.slurm("IDLE+DRAIN", "warpgauge: an earlier cause") == [*update, reason]
    assert node.slurm("DOWN+NOT_RESPONDING", "Not responding") == [*update, reason]
    assert node.engine.command("health", "clear").returncode == 0
    node.become("well")
    assert node.slurm("IDLE+DRAIN", OURS) == ["update", "NodeName=gpu07", "State=UNDRAIN"]


@pytest.mark.parametrize("verdict", ["well", "failed"])
def test_slurm_keeps_anyone_elses_reason(node, verdict):
    node.become(verdict)
    for state in "IDLE+DRAIN", "DOWN", "IDLE+FAIL":
        for reason in "new disks", "ask about warpgauge: [ticket 5]":
            assert node.slurm(state, reason) == [], (state, reason)


def test_slurm_does_not_undrain_a_node_that_is_down_or_rebooting(node):
    for state in "DOWN+DRAIN", "IDLE+DRAIN+REBOOT_REQUESTED":
        assert node.slurm(state, OURS) == [], state


@pytest.mark.parametrize("verdict", ["warning", "unknown"])
def test_slurm_neither_drains_nor_undrains_in_doubt(node, verdict):
    node.become(verdict)
    assert node.slurm("IDLE") == [] and node.slurm("IDLE+DRAIN", OURS) == []


def test_without_an_engine_the_saved_incident_counts_and_an_unread_one_undrains_nothing(node):
    node.become("failed")
    node.engine.stop()
    state = node.engine.socket.parent / "state"
    node.flags = ["--simulate", node.engine.world.path, "--state-dir", state]
    assert node.slurm("IDLE")[-1].startswith("Reason=" + OURS)
    assert node.conditions()[0] == [1, 1]
    (state / "health.json").chmod(0)
    assert node.slurm("IDLE+DRAIN", OURS) == []


def test_slurm_changes_nothing_if_it_cannot_read_the_node(node):
    node.become("failed")
    node.stand_in("scontrol", SCONTROL.replace("cat node", "exit 1"))
    assert node.slurm("IDLE", status=1) == []


@pytest.mark.parametrize("verdict, statuses, text", [
    ("well", [0, 0], "2 of 2 GPUs well"), ("warning", [0, 1], "GPU 1: Xid 63"),
    ("failed", [1, 1], "GPU 1: Xid 48"), ("unknown", [2, 2], "has been released")])
def test_the_detectors_conditions_follow_the_verdict(node, verdict, statuses, text):
    node.become(verdict)
    found, message = node.conditions()
    assert found == statuses and message.startswith(verdict.upper()) and text in message


@pytest.mark.parametrize("status", [0, 1, 2, 127])
def test_a_status_without_a_verdict_decides_nothing(node, status):
    node.stand_in("warpgauge", f"#!/bin/sh\necho cannot start {'x' * 500} >&2\nexit {status}\n")
    statuses, message = node.conditions()
    assert statuses == [2, 2] and "cannot start" in message
    assert node.slurm("IDLE", status=1) == [] and node.slurm("IDLE+DRAIN", OURS, status=1) == []


def job_check(node, script, state="MIXED", **variables):
    """The exit status, the node's new reason and what was logged, as slurmd would run it."""
    node.stand_in("logger", '#!/bin/sh\necho "$*" >>"$(dirname "$0")/logged"\n')
    for name, text in ("node", NODE.format(state, "")), ("calls", ""), ("logged", ""):
        (node.bin / name).write_text(text)
    done = subprocess.run(
        [node.staged / "usr/share/warpgauge/slurm/job-check"], capture_output=True, timeout=150,
        env={**{name: value for name, value in os.environ.items() if "CUDA" not in name},
             "PATH": f"{node.bin}:/usr/bin:/bin", "SLURMD_NODENAME": "gpu07", "SLURM_JOB_ID": "7",
             "SLURM_SCRIPT_CONTEXT": f"{script}_slurmd", "WARPGAUGE_SOCKET": node.engine.socket,
             "WARPGAUGE_SIMULATE": node.engine.world.path, **variables})
    reason = (node.bin / "calls").read_text().partition("State=DRAIN\nReason=")[2]
    return done.returncode, reason, (node.bin / "logged").read_text()


def test_the_epilog_finds_a_bad_gpu_and_the_prolog_keeps_jobs_off_it(tmp_path, staged, serve):
    idle = {"profile": "t4", "load": "idle"}
    stuck = {"stuck_bit": {"offset": 4096, "bit": 5, "value": 1}}
    node = Node(tmp_path, staged, serve([idle, {**idle, "defects": stuck},
                                         {"profile": "a100", "load": "tensor"}]))
    assert job_check(node, "prolog", CUDA_VISIBLE_DEVICES="0,1") == (0, "", "")
    assert job_check(node, "epilog") == job_check(node, "epilog", SLURM_JOB_GPUS="0") == (0, "", "")
    status, reason, logged = job_check(node, "epilog", CUDA_VISIBLE_DEVICES="2")
    assert (status, reason) == (0, "") and "job 7: NOT RUN" in logged
    status, reason, _ = job_check(node, "epilog", CUDA_VISIBLE_DEVICES="1")
    assert status == 1 and reason.startswith("warpgauge check: FAIL") and "GPU 1: " in reason
    assert job_check(node, "prolog", "IDLE+DRAIN", CUDA_VISIBLE_DEVICES="1")[:2] == (1, "")
    node.stand_in("warpgauge", "#!/bin/sh\nexit 0\n")
    status, _, logged = job_check(node, "prolog", CUDA_VISIBLE_DEVICES="0")
    assert status == 1 and "no verdict" in logged


def test_the_prolog_keeps_a_gpu_job_off_a_node_with_no_driver(tmp_path, staged, serve):
    engine = serve({"gpus": [{"profile": "t4"}], "faults": [{"kind": "no-driver"}]})
    status, reason, _ = job_check(Node(tmp_path, staged, engine), "prolog", SLURM_JOB_GPUS="0")
    assert status == 1 and "there is no GPU to check" in reason
