"""Running `warpgauge check` on a simulated node, and reading its report."""

import json
import subprocess

import pytest

import harness
from harness import children_of
from health_node import HealthNode, address
from job_node import node_maker

STATUSES = {"pass": 0, "warn": 1, "fail": 2, "not_run": 3}


def idle(count=1, profile="h100", **keys):
    return [{"profile": profile, "count": count, **keys}]


def defective(**defects):
    return idle(defects=defects)


class Report(dict):
    def verdicts(self):
        return [gpu["verdict"] for gpu in self["gpus"]]

    def test(self, gpu, name):
        (result,) = [test for test in self["gpus"][gpu]["tests"] if test["test"] == name]
        return result

    def measure(self, gpu, name, quantity):
        return next(measure for measure in self.test(gpu, name)["measures"]
                    if measure["quantity"] == quantity)

    def causes(self, gpu, name, verdict=None):
        return [finding["cause"] for finding in self.test(gpu, name)["findings"]
                if verdict in (None, finding["verdict"])]

    def only_failure(self, gpu, name, cause):
        """Checks that this alone failed and that every other GPU passed. Returns its findings."""
        assert self["verdict"] == "fail", json.dumps(self)
        assert self.verdicts() == ["fail" if number == gpu else "pass"
                                   for number in range(len(self["gpus"]))], self
        failures = [(test["test"], finding) for test in self["gpus"][gpu]["tests"]
                    for finding in test["findings"] if finding["verdict"] == "fail"]
        assert {(test, finding["cause"]) for test, finding in failures} == {(name, cause)}, self
        assert all(finding["remedy"] for _, finding in failures)
        return [finding for _, finding in failures]


def report_of(status, output):
    report = Report(json.loads(output))
    assert status == STATUSES[report["verdict"]], output
    return report


class CheckNode(HealthNode):
    def _boot(self):
        super()._boot()
        (self.root / "run").mkdir()

    def line(self, *arguments):
        running = self.engine is not None and self.engine.process.poll() is None
        place = ["--socket", self.engine.socket] if running else [
            "--socket", "none", "--state-dir", self.state, "--kmsg", self.kmsg]
        return [str(word) for word in (harness.PROGRAM, "check", "--simulate", self.world.path,
                                       *place, *arguments)]

    def start(self):
        for minor in range(len(self.world.gpus())):
            self.write(f"dev/nvidia{minor}")
        return super().start()

    def check_text(self, *arguments, **variables):
        return subprocess.run(self.line(*arguments), capture_output=True, text=True, timeout=180,
                              env={**self.environment, **variables})

    def check(self, *arguments, **variables):
        done = self.check_text("--json", *arguments, **variables)
        assert done.stderr == ""
        return report_of(done.returncode, done.stdout)

    def begin(self, *arguments):
        return subprocess.Popen(self.line("--json", *arguments), stdout=subprocess.PIPE, text=True,
                                env=self.environment)

    def wire(self, slot, vendor="0x8086", **files):
        """Puts the GPU below a PCIe port that has these files."""
        port = f"sys/devices/pci0000:00/0000:00:{slot:02x}.0"
        for name, text in {"vendor": vendor, **files}.items():
            self.write(f"{port}/{name}", f"{text}\n")
        (self.root / port / address(slot)).mkdir()
        (self.root / "sys/bus/pci/devices").mkdir(parents=True, exist_ok=True)
        (self.root / "sys/bus/pci/devices" / address(slot)).symlink_to(
            self.root / port / address(slot))


def loads_under(parent):
    """The pids of a running check's children that have a GPU."""
    def has_gpu(pid):
        try:
            with open(f"/proc/{pid}/environ", "rb") as variables:
                return b"CUDA_VISIBLE_DEVICES=GPU-" in variables.read()
        except OSError:
            return False
    return [pid for pid in children_of(parent) if has_gpu(pid)]


def loads_of(process):
    assert process.poll() is None, process.stdout.read()
    return loads_under(process.pid)


@pytest.fixture(name="node")
def node_fixture(tmp_path):
    """node(scenario): a node with no engine running."""
    yield from node_maker(CheckNode, tmp_path)
