"""Breaking simulated nodes, many at once, and watching what their engines do about it."""

import contextlib
import os
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import DRAM, GRAPHICS, SM, UTIL, Engine, World, ask, await_xid_listeners, wait_for

TRUTH = {GRAPHICS: 0.978, SM: 0.947, DRAM: 0.04, UTIL: 97}  # under the fp32 load
FIELDS = list(TRUTH)
TOLERANCE = 0.02
PROFILES = {"nvml": "h100", "gpm": "h100", "pm": "quadro-rtx-5000"}

# Unless a test says otherwise: a busy machine is no hung driver, and large buffers only cost time.
DEFAULTS = ["--driver-timeout", "1m", "--pm-memory", 8]


def gpus(source, count=1, load="fp32", **keys):
    """A scenario's list of GPUs that `auto` profiles through the source."""
    return [{"profile": PROFILES[source], "count": count, "load": load, **keys}]


@contextlib.contextmanager
def node(folder, scenario, *flags, fields=FIELDS, **options):
    """An engine that is open to faults, in a world of its own. It must end cleanly."""
    world = World(folder / "world", scenario)
    with Engine(folder / "engine", "--allow-injection", *DEFAULTS, *flags, world=world,
                fields=fields, **options) as engine:
        try:
            yield engine
        except AssertionError as error:
            raise AssertionError(f"the log ends:\n{engine.log()[-3000:]}") from error
        assert engine.stop() == 0, engine.log()


def all_at_once(folder, check, cases, most=16):
    """Runs check(folder, *case) for each case. They mostly wait, so they can share the time."""
    def run_case(number, case):
        time.sleep(number % most * 0.1)
        (folder / str(number)).mkdir()
        try:
            return check(folder / str(number), *case), None
        except Exception:
            return None, f"{case}:\n{traceback.format_exc()}"

    with ThreadPoolExecutor(most) as pool:
        outcomes = list(pool.map(run_case, range(len(cases)), cases))
    failures = [failure for _, failure in outcomes if failure]
    assert outcomes and not failures, f"{len(failures)} failed\n" + "\n".join(failures)
    return [result for result, _ in outcomes]


def inject(engine, kind, gpu=None, **keys):
    if kind == "xid":
        await_xid_listeners(engine)
    ask(engine, "inject", fault={"kind": kind, **keys}, **({} if gpu is None else {"gpus": [gpu]}))


def clear(engine):
    ask(engine, "clear_faults")


def events(engine, gpu, *kinds):
    return [event for event in engine.events(gpu) if event["kind"] in kinds]


def workers(engine, kind):
    """The pid of each worker in service, by its GPU; None is the shared one."""
    return {worker["gpu"]: worker["pid"] for worker in engine.status()["workers"]
            if worker["kind"] == kind and worker["pid"] and not worker["retiring"]}


def last_success(page, gpu, source):
    return page.value("warpgauge_source_last_success_timestamp_seconds", gpu, source=source)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def cpu_seconds(engine):
    """Of the engine and everything under it, ended workers included."""
    ticks = 0
    for pid in engine.processes():
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            stat = Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()
            ticks += sum(map(int, stat[11:15]))
    return ticks / os.sysconf("SC_CLK_TCK")


class Witness:
    """Scrapes, and checks on every page that each field is either true or absent with a reason."""

    def __init__(self, engine, count, truth=TRUTH):
        self.engine, self.count, self.truth = engine, count, truth
        self.reasons = [set() for _ in range(count)]
        self.worst_error = 0

    def look(self):
        page = self.engine.scrape()
        for labels, _ in page.rows("warpgauge_gpu_health"):
            gpu = int(labels["gpu"])
            missing = page.missing(gpu)
            self.reasons[gpu].update(missing.values())
            for field, truth in self.truth.items():
                value = page.value(field, gpu)
                assert (value is None) == (field in missing), page.text
                if value is not None:
                    assert abs(value - truth) <= TOLERANCE, f"GPU {gpu}: {field} is {value}"
                    self.worst_error = max(self.worst_error, abs(value - truth))
        return page

    def until(self, condition, seconds=30):
        def attempt():
            time.sleep(0.05)
            page = self.look()
            return page if condition(page) else None
        return wait_for(attempt, seconds, lambda: self.engine.status()["gpus"] and
                        [self.look().missing(gpu) for gpu in range(self.count)])

    def is_whole(self, page, which=None):
        return all(page.value(field, gpu) is not None
                   for gpu in which or range(self.count) for field in self.truth)

    def whole(self, seconds=30):
        """Waits for every value, then forgets the reasons seen so far."""
        page = self.until(self.is_whole, seconds)
        self.reasons = [set() for _ in range(self.count)]
        return page

    def read_after(self, moment, source, which, seconds=30):
        """Waits until these GPUs have every value, and the source has read each since then."""
        return self.until(lambda page: self.is_whole(page, which) and all(
            last_success(page, gpu, source) > moment for gpu in which), seconds)

    def assert_no_fault_shown(self, which):
        """A reading expires on any machine that starves the engine, and is then `pending`.

        That none does otherwise is tested on a simulated clock, in the units' test_deadlines.c.
        """
        assert all(self.reasons[gpu] <= {"pending"} for gpu in which), self.reasons

    def absent(self, gpu, field, reason, seconds=30):
        return self.until(lambda page: page.missing(gpu).get(field) == reason, seconds)

    def watch(self, seconds):
        deadline = time.monotonic() + seconds
        return self.until(lambda _: time.monotonic() >= deadline, seconds + 30)
