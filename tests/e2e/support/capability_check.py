#!/usr/bin/env python3
"""Checks every thread of a running engine, its launcher and its workers against SECURITY.md.

Usage: capability_check.py ENGINE_PID
"""

import contextlib
import sys
from pathlib import Path

NUMBERS = {"CHOWN": 0, "DAC_OVERRIDE": 1, "DAC_READ_SEARCH": 2, "FOWNER": 3, "SETPCAP": 8,
           "SYS_MODULE": 16, "SYS_PTRACE": 19, "SYS_ADMIN": 21, "MKNOD": 27, "SYSLOG": 34,
           "PERFMON": 38}


def mask(*names):
    return sum(1 << NUMBERS[name] for name in names)


ANY_WORKER = mask("SYS_ADMIN", "DAC_OVERRIDE", "SYS_MODULE", "MKNOD", "CHOWN", "FOWNER")
ALLOWED = {"engine": 0, "wg-launcher": mask(*NUMBERS),
           "wg-nvml": ANY_WORKER | mask("SYS_PTRACE"), "wg-pm": ANY_WORKER | mask("PERFMON")}


def parse(status):
    lines = dict(line.split(":", 1) for line in status.splitlines())
    return {"root": lines["Uid"].split()[1] == "0", "NoNewPrivs": int(lines["NoNewPrivs"]),
            **{key: int(value, 16) for key, value in lines.items() if key.startswith("Cap")}}


def children(pid):
    return map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split())


def threads(engine):
    """The role and the parsed status of each."""
    def of(pid, role=None):
        role = role or Path(f"/proc/{pid}/comm").read_text().strip()
        for path in Path(f"/proc/{pid}/task").glob("*/status"):
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                yield role, parse(path.read_text())

    found = list(of(engine, "engine"))
    for launcher in children(engine):
        for pid in launcher, *children(launcher):
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                found += of(pid)
    return found


def problems(found, given=None, may_bound=False):
    """With `given`, what the engine started with, a capability that is lacking counts too."""
    for role, status in found:
        allowed = ALLOWED.get(role, 0)
        for name in "CapInh", "CapPrm", "CapEff", "CapAmb", *["CapBnd"] * may_bound:
            if status[name] & ~allowed:
                yield f"{role}: {name} has {status[name] & ~allowed:#x} too much"
        if given is not None and given["CapEff"] & allowed & ~status["CapEff"]:
            yield f"{role}: CapEff lacks {given['CapEff'] & allowed & ~status['CapEff']:#x}"
        if not status["NoNewPrivs"] and (role == "engine" or (given or status)["root"]):
            yield f"{role}: no_new_privs is off"


def report(engine, given=None):
    """Prints what each kind of thread holds, and returns the problems."""
    found = threads(engine)
    for role, status in {(role, str(status)): (role, status) for role, status in found}.values():
        print(f"{role:12}", *(f"{name}={value:x}" for name, value in status.items()))
    may_bound = any(status["CapEff"] & mask("SETPCAP") for _, status in found)
    return sorted(set(problems(found, given, may_bound)))


if __name__ == "__main__":
    sys.exit("\n".join(report(int(sys.argv[1]))) or None if len(sys.argv) == 2 else __doc__)
