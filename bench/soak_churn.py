"""Everything that comes and goes on a soaked node, apart from faults."""

import collections
import contextlib
import json
import shutil
import socket
import subprocess

from cluster import ScriptedApi
from faults import FIELDS
from harness import BUILD, ROOT, SM, UTIL, ask, wait_for
from kubelet import Kubelet, devices, pod

POWER, MEMORY = "DCGM_FI_DEV_POWER_USAGE", "DCGM_FI_DEV_FB_USED"
STEADY_FIELDS = [*FIELDS, POWER, MEMORY, "DCGM_FI_DEV_XID_ERRORS", "DCGM_EXP_XID_ERRORS_COUNT"]
PASSING_FIELDS = ["DCGM_FI_DEV_GPU_TEMP", "DCGM_FI_DEV_SM_CLOCK", "DCGM_EXP_CLOCK_EVENTS_COUNT"]
MOST_PROCESSES = 3
MIG_GPU = 8
ROUTES = ["/", "/health", "/api/v1/status"]


def build_process_tool(folder):
    tool = folder / "soak_processes"
    subprocess.run(["cc", "-D_GNU_SOURCE", "-I", ROOT / "sim", "-I", ROOT / "src", "-o", tool,
                    ROOT / "sim" / "soak" / "processes.c", ROOT / "sim" / "world" / "world.c",
                    ROOT / "src" / "base" / "clock.c"], check=True)
    return tool


def mig_layout():
    return [{"id": number, "profile": "3g.40gb", "load": "fp32", "fresh": True}
            for number in (0, 1)]


def share(gpu, number):
    return devices(f"nvidia{gpu}{'/gi0' * (gpu == MIG_GPU)}::{number}")


def pod_uid(number):
    return f"{number:08}-1111-2222-3333-444444444444"


class Churn(contextlib.ExitStack):
    """Each generation has processes, jobs and pods whose names have never been seen before."""

    def __init__(self, folder, gpu_count, process_tool):
        super().__init__()
        self.gpu_count, self.process_tool = gpu_count, process_tool
        self.generation, self.done, self.engine = 0, collections.Counter(), None
        self.jobs, self.proc = folder / "jobs", folder / "proc"
        self.jobs.mkdir()
        self.numbers = []
        self.kubelet = self.enter_context(Kubelet(folder / "kubelet"))
        self.api = self.enter_context(ScriptedApi(folder, self._list_pods))
        self.flags = [*self.kubelet.flags, "--kubernetes-enable-pod-labels",
                      "--kubernetes-virtual-gpus", "--hpc-job-mapping-dir", self.jobs,
                      "--hpc-job-cgroups", "--proc-root", self.proc, "--process-metrics", 100,
                      "--clock-events-count-window-size", 1000]

    def _list_pods(self, *_):
        self.api.requests.clear()
        return {"items": [{"metadata": {"name": f"pod-{number}", "namespace": "ml",
                                        "uid": pod_uid(number), "labels": {"run": str(number)}}}
                          for number in self.numbers]}

    def replace_workloads(self):
        self.generation += 1
        each = 1 + self.generation % MOST_PROCESSES
        first = 1000000 + self.generation * self.gpu_count * MOST_PROCESSES
        self.numbers = range(first, first + self.gpu_count * each)
        shutil.rmtree(self.proc, ignore_errors=True)
        for number in self.numbers:
            (self.proc / str(number)).mkdir(parents=True)
            (self.proc / str(number) / "cgroup").write_text(
                f"0::/kubepods/pod{pod_uid(number)}/main\n" if number % 2 else
                f"0::/system.slice/slurmstepd.scope/job_{number}/step_0\n")
        subprocess.run([self.process_tool, self.engine.world.path,
                        *map(str, [self.gpu_count, first, each])], check=True)
        self.kubelet.pods = [pod(f"pod-{number}", share(*divmod(at, each)))
                             for at, number in enumerate(self.numbers)]
        for old in self.jobs.iterdir():
            old.unlink()
        for gpu in range(self.generation % 2, self.gpu_count, 2):
            (self.jobs / f"{gpu}{'.0' * (gpu == MIG_GPU)}").write_text(f"file-{first}-{gpu}\n")
        self.done.update({"GPU processes": len(self.numbers), "pods": len(self.numbers),
                          "job files": self.gpu_count // 2})

    def differences(self, page):
        """The processes, pods and jobs that the page lacks, or should have forgotten."""
        numbers = set(map(str, self.numbers))
        jobs = {path.read_text().strip() for path in self.jobs.iterdir()}
        jobs |= {number for number in numbers if int(number) % 2 == 0}
        return [f"{metric} {name}" for metric, label, names in [
            ("warpgauge_process_memory_bytes", "pid", numbers),
            ("warpgauge_pod_info", "run", numbers), ("warpgauge_job_info", "hpc_job", jobs)]
            for name in names ^ {labels.get(label) for labels, _ in page.rows(metric)}]

    def reload(self):
        """Once with a mistake and once without; each shows on the page before the next."""
        def write(text, accepted):
            draft = self.engine.counters.with_suffix(".new")
            draft.write_text(text)
            draft.rename(self.engine.counters)
            wait_for(lambda: f"last_reload_successful {accepted:d}".encode()
                     in self.fetch("/metrics"), 60)
            self.done["reloads"] += 1

        passing = PASSING_FIELDS[self.done["reloads"] // 2 % len(PASSING_FIELDS)]
        write("NO_SUCH_FIELD, gauge, help\n", False)
        write("".join(f"{field}, gauge, help {self.generation}\n"
                      for field in [*STEADY_FIELDS, passing]), True)

    def fetch(self, path, **headers):
        self.done["HTTP requests"] += 1
        with self.engine.get(path, **headers) as response:
            return response.read()

    def visit(self):
        """Clients that finish, and clients that walk away."""
        self.fetch("/metrics", **{"Accept-Encoding": "gzip"})
        self.fetch(ROUTES[self.done["control clients"] % len(ROUTES)])
        host, port = self.engine.address.split(":")
        with socket.create_connection((host, port)) as link:
            link.sendall(b"GET /metrics HTTP/1.1\r\nHost: soak\r\n\r\nGET /met")
        with socket.socket(socket.AF_UNIX) as link:
            link.connect(str(self.engine.socket))
            watch = {"command": "watch", "fields": [UTIL, SM, *PASSING_FIELDS[:2]],
                     "interval_ms": 200, "processes": True, "gpus": list(range(self.gpu_count))}
            link.sendall(json.dumps(watch).encode() + b"\n")
            assert json.loads(link.makefile().readline())["ok"]
            link.sendall(b'{"command": "round"}\n{"comm')
        self.done["control clients"] += 1

    @contextlib.contextmanager
    def job(self):
        """Job statistics and a `dcgmi dmon` run meanwhile."""
        name = f"job-{self.generation}"
        group = ask(self.engine, "group_create", name=name, gpus="all")["id"]
        ask(self.engine, "job_start", id=name, group=group)
        with subprocess.Popen([BUILD / "dcgmi", "dmon", "-e", "203,1002,150", "-d", "500"],
                              env={"WARPGAUGE_SOCKET": str(self.engine.socket)},
                              stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as dmon:
            try:
                yield
                assert any(line.startswith(b"GPU") for line in dmon.stdout)
            finally:
                dmon.kill()
        ask(self.engine, "job_stop", id=name)
        assert ask(self.engine, "job_report", id=name)["report"]["gpus"][0]["energy"]["joules"] > 0
        ask(self.engine, "job_remove", id=name)
        ask(self.engine, "group_delete", id=group)
        self.done.update(["jobs with statistics", "dmon watches"])

    def replace_instances(self):
        self.engine.world.tool("mig", self.engine.world.path, MIG_GPU, json.dumps(mig_layout()))
        self.done["MIG layouts"] += 1
