"""A pytest plugin: a sanitizer's report from any process fails the test during which it came."""

import contextlib
import os
import re
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from harness import SANITIZED

MOST_SHOWN = 3
STRAGGLER_SECONDS = 10
# What the leak check's helper says when its process is killed under it. It finds nothing then.
CUT_SHORT = re.compile(r"(==.*==(Running thread \d+ was not suspended|Unable to get reg).*\n)+")


class Reports:
    """Each of xdist's workers has its own, with its own folder."""

    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="warpgauge-reports-"))
        self.folder.chmod(0o1777)  # some tests act as other users
        log = f"log_path={self.folder}/report:log_exe_name=1"
        self.options = {"ASAN_OPTIONS": f"{log}:detect_leaks=1",
                        "UBSAN_OPTIONS": f"{log}:print_summary=1:report_error_type=1"}

    def add_options(self, env):
        """Ours come last and so win, but a test's other options are kept."""
        return {**env, **{name: f"{env.get(name, '')}:{ours}"
                          for name, ours in self.options.items()}}

    def reach_every_process(self):
        """Many tests give a process an environment of their own."""
        start = subprocess.Popen.__init__

        def start_with_options(process, *arguments, env=None, **options):
            start(process, *arguments, env=self.add_options(os.environ if env is None else env),
                  **options)

        subprocess.Popen.__init__ = start_with_options

    def take(self):
        """The text of the reports, which are then deleted; false if there are none."""
        paths = sorted(self.folder.iterdir())
        if not paths:
            return None
        time.sleep(1)  # a report is written line by line
        texts = []
        for path in paths:
            if not CUT_SHORT.fullmatch(text := path.read_text(errors="replace")):
                texts.append(f"{path.name}:\n{text}")
            path.unlink()
        return texts and "\n".join([f"sanitizer reports: {len(texts)}", *texts[:MOST_SHOWN]])

    def can_more_come(self):
        for path in Path("/proc").glob("[0-9]*/environ"):
            with contextlib.suppress(OSError):
                if bytes(self.folder) in path.read_bytes():
                    return True
        return False

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_teardown(self, nextitem):
        """The workers of an engine that the last test killed may still be ending."""
        yield
        deadline = time.monotonic() + STRAGGLER_SECONDS
        while nextitem is None and self.can_more_come() and time.monotonic() < deadline:
            time.sleep(0.1)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, call):
        result = (yield).get_result()
        if call.when != "setup" and (text := self.take()):
            if result.failed:
                result.sections.append(("sanitizers", text))
            else:
                result.outcome, result.longrepr = "failed", text

    def pytest_unconfigure(self):
        shutil.rmtree(self.folder)


def pytest_configure(config):
    if SANITIZED:
        reports = Reports()
        reports.reach_every_process()
        config.pluginmanager.register(reports)
