#!/usr/bin/env python3
"""On a real GPU 0: both kinds of worker measure with only the capabilities that they keep."""

from pathlib import Path

from rig import check, engine, finish, harness

import capability_check

FIELDS = [harness.UTIL, harness.SM]


def main():
    given = capability_check.parse(Path("/proc/self/status").read_text())
    print(f"started with CapEff={given['CapEff']:x}")
    with engine("--profiling-source", "pm", "-c", 500, fields=FIELDS) as running:
        page = running.settled()
        check(all(page.value(field) is not None for field in FIELDS), page.missing())
        check({"wg-nvml", "wg-pm"} <= set(running.processes().values()), running.processes())
        problems = capability_check.report(running.process.pid, given)
        check(not problems, problems)
    finish()


if __name__ == "__main__":
    main()
