"""A shell in a tmux server of its own."""

import contextlib
import os
import shlex
import signal
import subprocess

from harness import children_of, wait_for


class Terminal:
    def __init__(self, folder, width=80, height=24):
        self.socket = folder / "tmux"
        self.tmux("-f", "/dev/null", "new-session", "-d", "-x", width, "-y", height,
                  "env PS1='$ ' sh")
        self.until("$")

    def tmux(self, *arguments):
        env = {key: value for key, value in os.environ.items() if key not in ("NO_COLOR", "TMUX")}
        return subprocess.run(["tmux", "-u", "-S", self.socket, *map(str, arguments)], check=True,
                              env={**env, "LC_ALL": "C.UTF-8"}, capture_output=True,
                              text=True).stdout

    def type(self, line):
        self.tmux("send-keys", "-l", line)
        self.press("Enter")

    def run(self, *words):
        self.type(shlex.join(map(str, words)))

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def resize(self, width, height):
        self.tmux("resize-window", "-x", width, "-y", height)

    def screen(self, *flags):
        return self.tmux("capture-pane", "-p", *flags)

    def state(self, name):
        return self.tmux("display-message", "-p", f"#{{{name}}}").strip()

    def until(self, *wanted, seconds=20):
        """The first screen that has every wanted text, and of which every wanted function holds."""
        def attempt():
            screen = self.screen()
            holds = all(part(screen) if callable(part) else part in screen for part in wanted)
            return screen if holds else None
        return wait_for(attempt, seconds, self.screen)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        try:
            self._end_programs()
        finally:
            self.tmux("kill-server")

    def _end_programs(self):
        """A hang-up also sends SIGCONT, which makes a leak check that has begun spin for ever."""
        shell = self.state("pane_pid")
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            for pid in children_of(shell):
                os.kill(pid, signal.SIGTERM)
            wait_for(lambda: not children_of(shell))
