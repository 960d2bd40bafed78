"""A simulated node that is broken and mended in cycles, each of which must show its effect."""

import contextlib
import itertools
import signal
import time

from faults import TOLERANCE, TRUTH, gpus, inject, node
from harness import UTIL, ask, wait_for
from soak_churn import MIG_GPU, STEADY_FIELDS, Churn, mig_layout

PATIENCE_SECONDS = 90
VICTIMS = {"gpm": [0, 1, 2], "pm": [3, 4, 5]}
ALL_VICTIMS = [*VICTIMS["gpm"], *VICTIMS["pm"]]
BYSTANDERS = {"gpm": 6, "pm": 7}
FEWEST_GPUS = MIG_GPU + 2  # the last is left in peace, and keeps the shared pm worker in use
CALLS = {"gpm": "nvmlGpmSampleGet", "pm": "cuptiPmSamplingDecodeData"}
XIDS = [13, 31, 43]

# Each fault, with the reason that the engine must give for it.
COMMON_FAULTS = [("crash", "crashed"), ("hang", "hung"), ("lost", "gpu_lost"), ("error", "error"),
                 ("frozen", "stalled"), ("hang with lock", "hung")]
FAULTS = {"gpm": COMMON_FAULTS,
          "pm": [*COMMON_FAULTS, ("empty", "stalled"), ("still", "stalled"),
                 ("overflow", "stalled")]}

# Workers make this call once in each round, and take its refusal for a GPU without graphics. So a
# fault that refuses it does no harm, and counts the rounds of all workers, living or dead.
ROUND_CALL, NOT_SUPPORTED = "nvmlDeviceGetGraphicsRunningProcesses_v3", 3


class SoakedNode(contextlib.ExitStack):
    """A new worker would hide the last one's leak, so a `lasting` node keeps its shared workers.

    There, faults that end a worker hit only GPUs that have their own. The other kind of node
    also gets what replaces every worker: SIGHUP, `release` and the loss of the driver.
    """

    def __init__(self, folder, process_tool, lasting, gpu_count, driver_timeout):
        super().__init__()
        self.gpu_count, self.lasting, self.cycles, self.shared = gpu_count, lasting, 0, None
        self.coming = {source: itertools.cycle(faults) for source, faults in FAULTS.items()}
        self.kernel_log, self.xids = folder / "kernel.log", 0
        self.kernel_log.touch()
        scenario = [*gpus("gpm", 3), *gpus("pm", 3), *gpus("gpm"), *gpus("pm"),
                    *gpus("gpm", mig=mig_layout()), *gpus("pm")]
        if gpu_count > FEWEST_GPUS:
            # These only add rounds. The simulator's wait for Xids would cost more than those do.
            scenario += gpus("gpm", gpu_count - FEWEST_GPUS,
                             unsupported=["nvmlDeviceRegisterEvents"])
        with contextlib.ExitStack() as unless_ready:
            unless_ready.push(self)
            self.churn = self.enter_context(Churn(folder, FEWEST_GPUS, process_tool))
            self.done = self.churn.done
            self.engine = self.churn.engine = self.enter_context(node(
                folder, scenario, "-c", 10 if lasting else 100, "--driver-timeout", driver_timeout,
                "--kmsg", self.kernel_log, *self.churn.flags, fields=STEADY_FIELDS,
                env=self.churn.api.account.env))
            self.engine.settled(PATIENCE_SECONDS)
            inject(self.engine, "error", call=ROUND_CALL, code=NOT_SUPPORTED)
            self.churn.replace_workloads()
            self._await_readings()
            if lasting:
                self._isolate_victims()
            unless_ready.pop_all()

    def rounds(self):
        return ask(self.engine, "list_faults")["faults"][0]["fired"]

    def _until(self, condition, what):
        def attempt():
            time.sleep(self.gpu_count * 0.015)  # a visit costs in proportion
            self.churn.visit()
            return condition()
        wait_for(attempt, PATIENCE_SECONDS, lambda: f"{what} in cycle {self.cycles}")

    def _status(self):
        """Of the GPUs to which things happen."""
        return ask(self.engine, "status", gpus=list(range(FEWEST_GPUS)))["status"]

    def _sources(self):
        return [gpu["sources"] for gpu in self._status()["gpus"]]

    def _workers(self, kind):
        return {worker["gpu"]: worker["pid"] for worker in self._status()["workers"]
                if worker["kind"] == kind and not worker["retiring"]}

    def _shortfalls(self):
        status = self._status()
        found = [f"{name} of GPU {gpu['gpu']}" for gpu in status["gpus"]
                 for name, source in gpu["sources"].items() if not source["up"]]
        found += [f"worker {worker['pid']}" for worker in status["workers"] if worker["retiring"]]
        if found:
            return found
        page = self.engine.scrape()
        owners = {(str(gpu), None) for gpu in range(self.gpu_count) if gpu != MIG_GPU}
        for field, truth in TRUTH.items():
            rows = [row for row in page.rows(field) if field != UTIL or "pod" not in row[0]]
            assert all(abs(value - truth) <= TOLERANCE for _, value in rows), rows
            expected = owners | {(str(MIG_GPU), id) for id in "01" if field != UTIL}
            found += [f"{field} of {owner}" for owner in
                      expected - {(labels["gpu"], labels.get("GPU_I_ID")) for labels, _ in rows}]
        return found + self.churn.differences(page)

    def _await_readings(self):
        shortfalls = []

        def is_whole():
            shortfalls[:] = self._shortfalls()
            return not shortfalls
        self._until(is_whole, shortfalls)

    def _isolate_victims(self):
        for gpu in ALL_VICTIMS:
            inject(self.engine, "crash", gpu, call="nvmlDeviceGetUtilizationRates", count=1)
            self._until(lambda: gpu in self._workers("nvml"), "a worker of its own")
        for gpu in VICTIMS["pm"]:
            inject(self.engine, "crash", gpu, call=CALLS["pm"], count=1)
            self._until(lambda: gpu in self._workers("pm"), "a worker of its own")
        self._await_readings()
        self.shared = self._shared_workers()

    def _break_victims(self):
        unseen = {}
        for source, victims in VICTIMS.items():
            for gpu in victims:
                name, reason = next(self.coming[source])
                kind = name.split()[0]
                keys = {"call": CALLS[source]} if kind in ("crash", "hang", "error") else {}
                if name.endswith("lock"):
                    keys["lock"] = True
                inject(self.engine, kind, gpu, until="cleared", **keys)
                unseen[gpu] = source, name, reason

        def all_were_seen():
            sources = self._sources()
            for gpu, (source, name, reason) in list(unseen.items()):
                if sources[gpu][source].get("reason", {}).get("status") == reason:
                    ask(self.engine, "clear_faults", gpus=[gpu])
                    self.done[f"{source} {name}"] += 1
                    del unseen[gpu]
            return not unseen
        self._until(all_were_seen, unseen)

    def _trouble_bystanders(self):
        """One failure costs a session, and leaves the GPU in the shared worker."""
        def restarts():
            sources = self._sources()
            return [sources[gpu][source]["restarts"] for source, gpu in BYSTANDERS.items()]

        before = restarts()
        for source, gpu in BYSTANDERS.items():
            inject(self.engine, "error", gpu, call=CALLS[source], count=1)
        self._until(lambda: all(now > then for now, then in zip(restarts(), before)),
                    "new sessions")
        self.done.update(f"{source} error" for source in BYSTANDERS)

    def _raise_xids(self):
        """One through NVML and one through the kernel's log, which is then rotated."""
        def counted():
            return sum(xid["count"] for gpu in self._status()["gpus"] for xid in gpu["xids"])

        by_event, by_log = list(BYSTANDERS.values())[::1 if self.cycles % 2 else -1]
        code, before = XIDS[self.cycles % len(XIDS)], counted()
        inject(self.engine, "xid", by_event, code=code)
        with open(self.kernel_log, "a") as log:
            log.write(f"NVRM: Xid (PCI:0000:{0x10 + by_log:02x}:00): {code + 1}, "
                      f"pid={self.churn.numbers[0]}, name=work, Ch 00000008\n")
        self._until(lambda: counted() >= before + 2, "two Xids")
        self.kernel_log.rename(self.kernel_log.with_suffix(".old"))
        self.kernel_log.touch()
        self.done["Xids"] += 2

    def _replace_every_worker(self):
        def all_say(reason):
            return lambda: all(sources["nvml"].get("reason", {}).get("status") == reason
                               for sources in self._sources())

        if self.cycles % 3 == 1:
            ask(self.engine, "release", gpus=[0])
            self._until(all_say("released"), "the release")
            ask(self.engine, "resume")
            self.done["releases"] += 1
        elif self.cycles % 3 == 2:
            inject(self.engine, "no-driver", until="worker")
            self._until(lambda: self._workers("nvml").get(None) != self.shared["nvml"],
                        "a worker for the new driver")
            self.done["driver reloads"] += 1
        self.engine.process.send_signal(signal.SIGHUP)
        self._until(lambda: set(self._workers("nvml")) | set(self._workers("pm"))
                    == {None}, "the end of isolation")
        self.done["SIGHUPs"] += 1

    def _shared_workers(self):
        return {kind: self._workers(kind).get(None) for kind in ("nvml", "pm")}

    def cycle(self):
        """Ends with the node whole, and in the same shape each time."""
        with self.churn.job():
            self._raise_xids()
            self._trouble_bystanders()
            self.churn.replace_workloads()
            self.churn.replace_instances()
            self._break_victims()
            self.churn.reload()
        self._await_readings()
        assert not self.lasting or self.shared == self._shared_workers(), \
            f"a shared worker was replaced:\n{self.engine.log()[-6000:]}"
        self.shared = self._shared_workers()
        self.churn.replace_workloads()
        if self.lasting:
            # It also forgets their failures, whose back-off would soon be all that a cycle did.
            ask(self.engine, "restart", gpus=[*ALL_VICTIMS, *BYSTANDERS.values()])
        else:
            self._replace_every_worker()
        self._await_readings()
        self.cycles += 1
