"""A simulated node with a kernel log, a PCI bus and a boot of its own, for tests of health."""

import json
import shutil
import uuid

import pytest

from harness import World, run, wait_for
from job_node import Node, node_maker

WELL, WARNING, FAILED, UNKNOWN = range(4)
BANNER = "[    0.000000] Linux version 6.8.0-51-generic (buildd@lcy02) #52-Ubuntu SMP\n"
# NVML's ids, which the simulator takes.
CORRECTED, UNCORRECTED, REMAP_PENDING, RECOVERY_ACTION = 3, 4, 144, 230


def h100(count=1, **keys):
    return [{"profile": "h100", "count": count, "load": "tensor", **keys}]


def address(slot):
    return f"0000:{0x10 + slot:02x}:00.0"


def xid_line(slot, code, rest="Ch 00000008", header="[  100.000000] "):
    return f"{header}NVRM: Xid (PCI:{address(slot)[:-2]}): {code}, {rest}\n"


def levels(page):
    return {int(labels["gpu"]): value for labels, value in page.rows("warpgauge_gpu_health")}


def xid_totals(page):
    return {(int(labels["gpu"]), int(labels["xid"])): value
            for labels, value in page.rows("warpgauge_xid_total")}


class HealthNode(Node):
    def __init__(self, folder, scenario, *flags, has_log=True, fields=None, **variables):
        self.root, self.log, self.state = folder / "host", folder / "kernel.log", folder / "state"
        self.variables = {"WARPGAUGE_HOST_ROOT": str(self.root), "NVIDIA_VISIBLE_DEVICES": "all",
                          **variables}
        self.kmsg = self.log if has_log else "none"
        super().__init__(folder, scenario, "--kmsg", self.kmsg, "--allow-injection", *flags,
                         fields=fields, env=self.variables)
        self.environment.update(self.variables)
        self._boot()

    def write(self, path, text=""):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(text)

    def _boot(self):
        self.write("proc/sys/kernel/random/boot_id", f"{uuid.uuid4()}\n")
        self.kernel(BANNER)

    def kernel(self, *lines):
        with open(self.log, "a") as log:
            log.write("".join(lines))

    def plug(self, slot, driver="nvidia", given=True, kind="0x030200"):
        """Puts a device on the PCI bus. One that is not given has no device file."""
        device = f"sys/bus/pci/devices/{address(slot)}"
        self.write(f"{device}/vendor", "0x10de\n")
        self.write(f"{device}/class", f"{kind}\n")
        if driver:
            (self.root / device / "driver").symlink_to(f"../../../bus/pci/drivers/{driver}")
        if driver == "nvidia":
            self.write(f"proc/driver/nvidia/gpus/{address(slot)}/information",
                       f"Model: \t\t NVIDIA H100\nDevice Minor: \t {slot}\nGPU Excluded:\t No\n")
        if driver == "nvidia" and given:
            self.write(f"dev/nvidia{slot}")

    def sim(self, verb, *arguments):
        World.tool(verb, self.world.path, *arguments)

    def restart(self, scenario=None, reboot=False):
        """Stops the engine if it runs, and starts one, on other GPUs if a scenario is given."""
        if self.engine is not None and self.engine.process.poll() is None:
            self.stop()
        if scenario is not None:
            self.world = World(self.folder, scenario)
        if reboot:
            shutil.rmtree(self.root)
            self._boot()
        return self.start()

    def health(self, *arguments):
        """Asks the engine if one runs, and else looks for itself."""
        running = self.engine is not None and self.engine.process.poll() is None
        place = ["--socket", self.engine.socket] if running else [
            "--simulate", self.world.path, "--state-dir", self.state, "--kmsg", self.kmsg]
        return run("health", *place, *arguments, env=self.environment)

    def verdict(self, *arguments):
        done = self.health("--json", *arguments)
        document = json.loads(done.stdout)
        assert done.returncode == ["well", "warning", "failed", "unknown"].index(document["level"])
        return document

    def incidents(self, gpu=0):
        return self.verdict()["gpus"][gpu]["health"]["incidents"]

    def judged(self, *expected, seconds=20):
        """The first page that gives the GPUs these levels, with no command to hurry it."""
        return self.engine.until(lambda page: levels(page) == dict(enumerate(expected)), seconds)

    def becomes(self, level):
        """The first verdict of this level. Each question has the fields read again."""
        def attempt():
            document = self.verdict()
            return document if document["level"] == level else None
        return wait_for(attempt, 20, lambda: self.health().stdout)


@pytest.fixture(name="node")
def node_fixture(tmp_path):
    """node(scenario, flags...): a node whose engine has yet to be started."""
    yield from node_maker(HealthNode, tmp_path)
