"""Starting engines and simulated nodes, and reading what they publish."""

import json
import os
import re
import signal
import socket
import subprocess
import time
import urllib.request
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ.get("WARPGAUGE_BUILD", ROOT / "build")).resolve()
PROGRAM = BUILD / "warpgauge"
SIM = BUILD / "sim" / "warpgauge-sim"
SANITIZED = PROGRAM.exists() and b"__asan_init" in PROGRAM.read_bytes()
# For tests that use the plain_build fixture. It differs from BUILD only if that is sanitized.
PLAIN_BUILD = Path(os.environ.get("WARPGAUGE_PLAIN_BUILD", BUILD)).resolve()
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))

GRAPHICS = "DCGM_FI_PROF_GR_ENGINE_ACTIVE"
SM = "DCGM_FI_PROF_SM_ACTIVE"
TENSOR = "DCGM_FI_PROF_PIPE_TENSOR_ACTIVE"
DRAM = "DCGM_FI_PROF_DRAM_ACTIVE"
UTIL = "DCGM_FI_DEV_GPU_UTIL"
SAMPLE_LINE = re.compile(r'([\w:]+)(?:\{(.*)\})? (\S+)')
LABEL = re.compile(r'(\w+)="((?:[^"\\]|\\.)*)"')


def children_of(pid):
    return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def wait_for(condition, seconds=15.0, what=None):
    """Returns the condition's first true result."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"timed out: {what() if what else condition}"
        time.sleep(0.05)
    return result


def run(*arguments, **options):
    options.setdefault("timeout", 60)
    return subprocess.run([PROGRAM, *map(str, arguments)], capture_output=True, text=True,
                          **options)


def ask(engine, command, **keys):
    """One request over the control socket, which is far cheaper than running the command."""
    with socket.socket(socket.AF_UNIX) as link, link.makefile("rb") as lines:
        link.settimeout(30)
        link.connect(str(engine.socket))
        link.sendall(json.dumps({"command": command, **keys}).encode() + b"\n")
        answer = json.loads(lines.readline())
    assert answer["ok"], answer
    return answer


def await_xid_listeners(engine):
    """An injected Xid reaches only those who already listen, and readings can come before that."""
    def is_starting(source):
        return not source["up"] and source.get("reason", {}).get("status", "pending") == "pending"

    def have_started():
        gpus = ask(engine, "status")["status"]["gpus"]
        return gpus and not any(is_starting(gpu["sources"]["events"]) for gpu in gpus)
    wait_for(have_started, what=lambda: ask(engine, "status"))


class Page:
    """One scrape. Names are as written: the official parser renames counters."""

    def __init__(self, text):
        self.text = text
        self.samples = []
        for line in text.split("\n"):
            if line and not line.startswith("#"):
                name, labels, value = SAMPLE_LINE.fullmatch(line).groups()
                self.samples.append((name, dict(LABEL.findall(labels or "")), float(value)))

    def rows(self, name, **labels):
        return [(have, value) for sample, have, value in self.samples if sample == name
                and all(have.get(key) == str(want) for key, want in labels.items())]

    def value(self, name, gpu=0, **labels):
        """The one matching value, or None. A GPU of None matches rows without one too."""
        rows = self.rows(name, **labels, **({} if gpu is None else {"gpu": gpu}))
        assert len(rows) <= 1, rows
        return rows[0][1] if rows else None

    def missing(self, gpu=0):
        """The reason for each missing field."""
        return {labels["field"]: labels["reason"]
                for labels, _ in self.rows("warpgauge_field_missing", gpu=gpu)}


class World:
    """A running scenario, which outlasts the engines that use it."""

    def __init__(self, folder, scenario):
        folder.mkdir(exist_ok=True)
        self.path = folder / "world"
        if isinstance(scenario, list):
            scenario = {"gpus": scenario}
        if isinstance(scenario, dict):
            (folder / "scenario.json").write_text(json.dumps({"version": 1, **scenario}))
            scenario = folder / "scenario.json"
        self.libraries = Path(self.tool("prepare", scenario, self.path).strip())

    @staticmethod
    def tool(*arguments):
        done = subprocess.run([SIM, *map(str, arguments)], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def load(self, gpu, load):
        self.tool("load", self.path, gpu, load if isinstance(load, str) else json.dumps(load))

    def environment(self):
        """For a program that loads the driver's libraries itself."""
        return {**os.environ, "LD_LIBRARY_PATH": str(self.libraries),
                "WARPGAUGE_CUPTI_DIR": str(self.libraries), "WARPGAUGE_SIM_WORLD": str(self.path)}

    def gpus(self):
        return json.loads(self.tool("state", self.path))["gpus"]


class Engine:
    """`warpgauge serve` on a loopback port and a socket of its own."""

    def __init__(self, folder, *flags, world=None, fields=None, env=None, command=None, **options):
        folder.mkdir(exist_ok=True)
        self.world, self.socket = world, folder / "control"
        self.log_path, self.counters = folder / "log", folder / "counters.csv"
        line = [*(command or [PROGRAM, "serve"]), "-a", "127.0.0.1:0", "--socket", self.socket,
                "--state-dir", folder / "state", "--kmsg", "none"]
        if world:
            line += ["--simulate", world.path]
        if fields:
            self.counters.write_text("".join(
                field + ("\n" if "," in field else ", gauge, help\n") for field in fields))
            line += ["-f", self.counters]
        with open(self.log_path, "w") as log:
            self.process = subprocess.Popen([*map(str, line), *map(str, flags)], stderr=log,
                                            env={**os.environ, **(env or {})}, **options)
        try:
            self.address = wait_for(self._address, what=self.log)
        except BaseException:
            self.process.kill()  # no caller has it yet, so none would stop it
            raise

    def _address(self):
        assert self.process.poll() is None, self.log()
        found = re.search(r'serving metrics.*?(127\.0\.0\.1:\d+)', self.log())
        return found and found[1]

    def log(self):
        return self.log_path.read_text()

    def get(self, path, **headers):
        request = urllib.request.Request(f"http://{self.address}{path}", headers=headers)
        return OPENER.open(request, timeout=10)

    def scrape(self):
        with self.get("/metrics") as response:
            return Page(response.read().decode())

    def status(self):
        with self.get("/api/v1/status") as response:
            return json.load(response)

    def events(self, gpu=0):
        return self.status()["gpus"][gpu]["events"]

    def until(self, condition, seconds=15.0):
        """The first page of which the condition holds."""
        def attempt():
            page = self.scrape()
            return page if condition(page) else None
        return wait_for(attempt, seconds, lambda: self.scrape().text + self.log())

    def settled(self, seconds=15.0):
        """The first page on which nothing is pending. Health can be, after the first readings."""
        return self.until(lambda page: page.rows("warpgauge_source_restarts_total") and not any(
            page.rows(name, reason="pending")
            for name in ("warpgauge_field_missing", "warpgauge_gpu_health_unknown")), seconds)

    def command(self, verb, *arguments, **options):
        return run(verb, "--socket", self.socket, *arguments, **options)

    def inject(self, kind, *arguments):
        if kind == "xid":
            await_xid_listeners(self)
        done = self.command("inject", kind, *arguments)
        assert done.returncode == 0, done.stderr

    def processes(self):
        """The pid and name of the engine and of each process under it."""
        found, unseen = {}, [self.process.pid]
        while unseen:
            pid = unseen.pop()
            try:
                found[pid] = Path(f"/proc/{pid}/comm").read_text().strip()
                if found[pid] in ("wg-nvml", "wg-pm"):
                    continue  # a worker's only child is the helper of a leak check
                unseen += children_of(pid)
            except (FileNotFoundError, ProcessLookupError):
                found.pop(pid, None)
        return found

    def pss_mib(self):
        return sum(int(re.search(r"^Pss: +(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text(),
                                 re.M)[1]) for pid in self.processes()) / 1024

    def stop(self):
        """Returns the exit status."""
        if self.process.poll() is None:
            self.process.send_signal(signal.SIGTERM)
        return self.process.wait(10)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
