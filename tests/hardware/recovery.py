#!/usr/bin/env python3
"""Checks detection and recovery on a real, otherwise idle GPU 0 that has GPM. The only real fault
is a sampler's buffer overflowing, which is harmless; the rest are injected at the library
boundary. Needs a build, PyTorch, CuPy, nvcc and ncu; takes about two minutes."""

import os
import re
import signal
import subprocess
import time
from pathlib import Path

from loads import Loads
from rig import SCRATCH, check, engine, finish, harness

GRAPHICS = harness.GRAPHICS
PROGRAM = "__global__ void k() {} int main() { k<<<1,1>>>(); return cudaDeviceSynchronize(); }"


def story(server):
    return ", ".join(event["kind"] for event in server.events())


def watch_outage(server, title, started):
    """Scrapes until the value has gone and come back; none in between may be false."""
    gone, values = None, []
    while time.monotonic() < started + 40:
        page = server.scrape()
        value = page.value(GRAPHICS)
        if value is None and gone is None:
            gone, reason = time.monotonic(), page.missing()[GRAPHICS]
        elif value is not None:
            values.append(value)
            if gone is not None:
                break
        time.sleep(0.01)
    if check(gone is not None and value is not None, f"{title}: an outage that ends"):
        back = time.monotonic() - gone
        print(f"| {title} | {reason} | {gone - started:.2f} s | {back:.2f} s | "
              f"{min(values):.3f} | {story(server)} |", flush=True)
        check(back < 5 and min(values) > 0.96, f"{title}: back in 5 s, with no false value")


def small_buffer():
    return engine("-c", 100, "--profiling-source", "pm", "--pm-memory", 1,
                  "--driver-timeout", "30s", "--allow-injection")


def real_overflow():
    """The sampler runs on while one call to empty its buffer is held back."""
    with small_buffer() as server:
        server.settled()
        server.inject("slow", "--call", "cuptiPmSamplingDecodeData", "--delay", "4s", "--count", 1)
        time.sleep(3.9)
        watch_outage(server, "real overflow, pm, 0.1 s interval", time.monotonic())
        check("overflowed" in server.log(), "the buffer really overflowed")


def paused_worker():
    with small_buffer() as server:
        server.settled()
        worker = next(pid for pid, name in server.processes().items() if name == "wg-pm")
        os.kill(worker, signal.SIGSTOP)
        time.sleep(4)
        check(server.scrape().value(GRAPHICS) is None, "a paused worker's values expire")
        os.kill(worker, signal.SIGCONT)
        value = server.until(lambda page: page.value(GRAPHICS) is not None).value(GRAPHICS)
        check(value > 0.96 and not server.events(),
              f"a pause leaves no false value and no fault: {value}, {story(server)}")


def injected_stall(source, interval_ms, with_xid):
    with engine("-c", interval_ms, "--profiling-source", source, "--allow-injection") as server:
        server.settled()
        time.sleep(0.6)
        started = time.monotonic()
        server.inject("frozen", "--gpu", 0)
        if with_xid:
            server.inject("xid", "--code", 31, "--gpu", 0)
        watch_outage(server, f"frozen{' with Xid 31' if with_xid else ''}, {source}, "
                     f"{interval_ms // 1000} s interval", started)
        check(server.scrape().value("warpgauge_xid_total", xid=31) == (1 if with_xid else None),
              "the Xid is counted once")


def nsight():
    program = Path(SCRATCH.name) / "tiny"
    program.with_suffix(".cu").write_text(PROGRAM)
    subprocess.run(["nvcc", "-arch=native", "-o", program, program.with_suffix(".cu")], check=True)
    ncu = ["ncu", "--clock-control", "none", "--metrics", "sm__cycles_active.sum", program]
    with engine("--profiling-source", "pm") as server:
        server.settled()
        refused = subprocess.run(ncu, capture_output=True, text=True)
        done = server.command("pause", "--", *ncu)
        ended = time.monotonic()
        server.until(lambda page: page.value(GRAPHICS) is not None)
        print(f"ncu exits {refused.returncode} beside sampling and {done.returncode} under pause; "
              f"values are back {time.monotonic() - ended:.2f} s later")
        check(done.returncode == 0 and "sm__cycles_active.sum" in done.stdout, done)


def gpu_handles(server):
    links = [os.readlink(fd) for pid in server.processes()
             for fd in Path(f"/proc/{pid}/fd").iterdir() if fd.is_symlink()]
    return [link for link in links if re.fullmatch(r"/dev/nvidia\d+", link)]


def release():
    with engine("--profiling-source", "pm") as server:
        server.settled()
        check(gpu_handles(server), "the GPU is open at first")
        check(server.command("release").returncode == 0, "release succeeds")
        check(not gpu_handles(server), f"no handle is left: {gpu_handles(server)}")
        server.command("resume")
        check(server.until(lambda page: page.value(GRAPHICS) is not None), "resume")


def false_alarms(loads):
    with (engine("-c", 1000, "--profiling-source", "gpm") as gpm,
          engine("-c", 1000, "--profiling-source", "pm") as pm):
        gpm.settled()
        pm.settled()
        for load in ("idle", "copy to device", "tiny copies", "bursts", "bf16 matmul", "idle"):
            loads.switch(load)
            pages, until = [], time.monotonic() + 5
            while time.monotonic() < until:
                pages += [gpm.scrape(), pm.scrape()]
                time.sleep(0.05)
            gaps = sum(page.value(GRAPHICS) is None for page in pages)
            print(f"{load}: {gaps} gaps in {len(pages)} scrapes; utilisation "
                  f"{pages[-1].value(harness.UTIL)}, graphics engine "
                  f"{pages[-2].value(GRAPHICS)} / {pages[-1].value(GRAPHICS)}", flush=True)
            check(gaps == 0, f"{load} leaves no gap")
        check(not gpm.events() and not pm.events(), f"no alarm: {gpm.events()} {pm.events()}")


def main():
    nsight()
    release()
    with Loads() as loads:
        false_alarms(loads)
        loads.switch("one thread")
        print("| Fault | Reason | Detected after | Back after detection | Lowest value | Events |")
        real_overflow()
        paused_worker()
        for source in ("gpm", "pm"):
            injected_stall(source, 30000, with_xid=True)
            injected_stall(source, 1000, with_xid=False)
    finish()


if __name__ == "__main__":
    main()
