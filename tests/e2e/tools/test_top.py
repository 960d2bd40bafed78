"""warpgauge top, in tmux and in a pipe."""

import json
import os
import re
import shutil
import signal
import subprocess
import time

import pytest

from harness import PROGRAM, SM, TENSOR, UTIL, World, children_of, run, wait_for
from recorded import fetch, values
from rpc.test_control import GUEST, needs_root
from terminal import Terminal

BUSY = {"profile": "h100", "load": {"like": "tensor", "clock_events": 4, "power_w": 650},
        "processes": [{"pid": 4242, "name": "trainer", "memory_mib": 2000}]}
HOSTILE = {"profile": "h100", "load": "tensor", "name": "%s\x1b[2J\u65e5\u672c\u8a9e" * 3,
           "processes": [{"pid": 5, "name": "\x1b]2;owned\x07%n\n\u202e\u65e5\x9b31m!"}]}
MIG = {"profile": "h100", "mig": [{"id": 2, "profile": "3g.40gb", "load": "memory"},
                                  {"id": 10, "profile": "1g.10gb"}]}
COLOUR = re.compile(r"\x1b\[(?:\d+;)*3[0-7][;m]")
BARS = "\u2581-\u2588"


@pytest.fixture
def terminal(tmp_path):
    with Terminal(tmp_path) as opened:
        yield opened


def matches(pattern):
    return lambda screen: re.search(pattern, screen, re.M)


def busy_row(gpu):
    return matches(rf"^[ >]{gpu} +H100.* 98% +94% +92% +23% .* 2\.0/80 +650/700 +\d+C \d+ power")


def test_eight_gpus_fit_80_by_24(terminal, make_world):
    terminal.run(PROGRAM, "top", "--simulate", make_world([{**BUSY, "count": 8}]).path)
    terminal.until(*map(busy_row, range(8)), "SIMULATED", "limited by the power limit", "q quit",
                   matches(r"pid 4242 +2000 MiB  trainer"), matches(rf"^SM +[{BARS}]{{2,}} 94%"))
    assert COLOUR.search(terminal.screen("-e"))
    terminal.press(*["Down"] * 9, "Up")
    terminal.until(matches("^>6 "), " GPU 6 H100")


def test_it_follows_resizes(terminal, make_world):
    terminal.run(PROGRAM, "top", "--simulate", make_world([{**BUSY, "count": 8}]).path)
    assert "SM HISTORY" not in terminal.until(busy_row(7))
    terminal.resize(140, 40)
    terminal.until("SM HISTORY", "H100 80GB HBM3  ", lambda screen: screen.count("trainer") == 8)
    terminal.resize(2, 2)
    terminal.until(matches(r"\Awa$"))
    terminal.resize(40, 6)
    terminal.press(*["Down"] * 7)
    terminal.until(matches(r"^>7 .* 98% +94%"), "q quit")
    terminal.resize(80, 24)
    terminal.until(*map(busy_row, range(8)))


def test_no_color_and_an_ascii_locale(terminal, make_world):
    world = make_world([BUSY, HOSTILE])
    terminal.run("env", "NO_COLOR=1", "LC_ALL=C", PROGRAM, "top", "--simulate", world.path)
    assert terminal.until(busy_row(0), matches(r"^SM +[*#]+ 94%"), "owned").isascii()
    assert not COLOUR.search(terminal.screen("-e"))


def test_names_stay_text(terminal, make_world):
    terminal.run(PROGRAM, "top", "--simulate", make_world([HOSTILE, BUSY]).path)
    screen = terminal.until(busy_row(1), matches(r"pid 5 +-  \?\]2;owned\?%n\?\?\u65e5\?+31m!$"),
                            matches(r"^>0  %s\?\[2J\u65e5\u672c\u8a9e +98% +94%.* none$"))
    assert "\u202e" not in screen and "owned" not in terminal.state("pane_title")


def test_what_is_missing_has_a_reason_and_a_remedy(terminal):
    terminal.run(PROGRAM, "top", "--simulate", "k80")
    terminal.until(matches(r"^>0  Tesla K80 +\d+% +- +- +- +- +- "), matches(r"^SM +unsupported -"),
                   "GPU 0,1: SM, Tensor")
    terminal.press("w")
    terminal.until("No setting or library adds profiling")


def test_the_gravest_note_comes_first_and_none_is_cut_within_a_word(terminal, serve):
    engine = serve([{**BUSY, "load": {"like": "tensor", "clock_events": 32}}, BUSY],
                   "--allow-injection")
    engine.settled()
    engine.inject("xid", "--gpu", 1, "--code", 48)
    terminal.run(PROGRAM, "top", "--socket", engine.socket)
    terminal.until(matches("^ GPU 1: Xid 48: memory error that ECC cannot correct.\n"
                           "(.*\n)* GPU 0: Heat slowed the GPU.$"))
    terminal.resize(52, 24)
    terminal.until(matches(r"^ GPU 1: Xid 48: memory error that ECC cannot \.\.\.$"))


def test_a_pause_is_a_gap_in_the_history(terminal, serve):
    engine = serve([BUSY])
    terminal.run(PROGRAM, "top", "--socket", engine.socket, "--interval", "500ms")
    terminal.until(busy_row(0))
    assert engine.command("pause").returncode == 0
    terminal.until(matches(r"^>0 .* 98% +- +- +- "), "missing (paused)")
    assert engine.command("resume").returncode == 0
    terminal.until(busy_row(0), matches(rf"^SM +[{BARS}]+ +[{BARS}]+ 94%"))


def test_it_outlives_the_engine_and_finds_the_next(terminal, serve):
    engine = serve([BUSY])
    terminal.run(PROGRAM, "top", "--socket", engine.socket, "--interval", "500ms")
    terminal.until(busy_row(0), "trainer")
    engine.stop()
    screen = terminal.until("No readings: no engine is running", matches(r"^>0  H100.*( +-){11}$"))
    assert "trainer" not in screen
    serve(engine.world, "--socket", engine.socket)
    assert "No readings" not in terminal.until(busy_row(0))


def test_a_frozen_engine_takes_the_readings_but_not_the_keys(terminal, serve):
    engine = serve([{**BUSY, "count": 3}])
    terminal.run(PROGRAM, "top", "--socket", engine.socket, "--interval", "200ms", "--gpu", "1,2")
    terminal.until(busy_row(1), busy_row(2))
    engine.process.send_signal(signal.SIGSTOP)
    try:
        terminal.press("Down")
        terminal.until("No readings: the engine did not", matches(r"^>2  H100.*( +-){11}$"))
    finally:
        engine.process.send_signal(signal.SIGCONT)
    screen = terminal.until(busy_row(1), busy_row(2))
    assert "No readings" not in screen and not busy_row(0)(screen)


def test_ctrl_c_ends_it_though_its_own_engine_is_frozen(terminal):
    terminal.run(PROGRAM, "top", "--simulate", "h100")
    terminal.until("q quit")
    shell = terminal.state("pane_pid")
    [top] = children_of(shell)
    [engine] = children_of(top)
    os.kill(engine, signal.SIGSTOP)
    terminal.press("C-c")
    wait_for(lambda: not children_of(shell))


def test_ctrl_z_in_the_middle_of_drawing_suspends_it(terminal, serve):
    terminal.run(PROGRAM, "top", "--socket", serve([BUSY]).socket, "--interval", "200ms")
    terminal.until(busy_row(0))
    terminal.press("C-s")
    time.sleep(1.5)  # by when its next frame waits for the stopped terminal
    terminal.press("C-z")
    assert "q quit" not in terminal.until("Stopped")
    terminal.type("fg")
    terminal.until(busy_row(0))
    terminal.press("C-z")
    terminal.until(lambda screen: screen.count("Stopped") == 2)
    terminal.type("fg")
    terminal.until(busy_row(0))
    terminal.press("q")
    wait_for(lambda: not children_of(terminal.state("pane_pid")))


def test_rounds_from_during_a_suspension_are_never_shown(terminal, serve):
    engine = serve([BUSY])
    terminal.run(PROGRAM, "top", "--socket", engine.socket, "--interval", "200ms")
    terminal.until(busy_row(0))
    terminal.press("C-z")
    terminal.until("Stopped")
    engine.world.load(0, "memory")
    time.sleep(2.5)  # top takes a pause of over 2 s for a suspension

    def has_given_up(screen):
        assert "89%" not in screen
        return "No readings" in screen

    # A frozen engine cannot cover the old rounds with a new one.
    engine.process.send_signal(signal.SIGSTOP)
    try:
        terminal.type("fg")
        terminal.until(has_given_up)
    finally:
        engine.process.send_signal(signal.SIGCONT)
    terminal.until(matches(r"^>0 .* 89%"))


def test_mig_instances_are_under_their_gpu(terminal, serve):
    engine = serve([MIG, BUSY], "--allow-injection")
    engine.settled()
    terminal.run(PROGRAM, "top", "--socket", engine.socket, "--interval", "200ms")
    terminal.until(matches(r"^>0 +H100.* \d+/700 .*\n"
                           r" 0/10 +1g\.10gb +0% +0% +0% +0/10\n"
                           r" 0/2 +3g\.40gb +98% +0% +89% +2\.0/40\n"
                           r" 1 +H100"))
    engine.inject("xid", "--gpu", 0, "--code", 32, "--instance", 10)
    terminal.press("Down", "Down")
    terminal.until(matches(r"^ 0! .*\n 0/10! .*\n>0/2  "), "GPU 0: MIG instance 10: Xid 32",
                   "MIG instance 2, 3g.40gb, of GPU 0", matches(rf"^DRAM +[{BARS}]+ 89%"),
                   matches(rf"^Memory +[{BARS}]+ 2\.0 GiB"))
    terminal.resize(36, 5)
    terminal.until(matches(r"^>0/2 +3g\.40gb +98% +0% +89%$"), "q quit")
    terminal.resize(80, 24)
    World.tool("mig", engine.world.path, 0, json.dumps([{"id": 0, "profile": "7g.80gb"}]))
    terminal.until(matches(r"^ 0! .*\n 0/0.* 7g\.80gb .*\n.1 "))


def test_a_pipe_gets_mig_instances_and_why_their_values_are_missing(make_world):
    old = {"profile": "a100", "mig": [{"id": 1, "profile": "4g.40gb"}]}
    world = make_world([MIG, old])
    done = run("top", "--simulate", world.path)
    rows = {row.split()[0]: row.split()[2:] for row in done.stdout.splitlines()[1:]}
    assert list(rows) == ["0", "0/10", "0/2", "1", "1/1"]
    assert rows["0/2"] == ["3g.40gb", "98%", "0%", "89%", "2.0/40"]
    assert rows["1/1"] == ["4g.40gb", "-", "-", "-", "0/40"]
    assert "GPU 1/1: SM, Tensor, DRAM missing (unsupported)" in done.stderr
    assert "no_permission" not in done.stderr

    gpu = json.loads(run("top", "--json", "--simulate", world.path).stdout)["gpus"][0]
    own = [{field["id"]: field["value"] for field in part["fields"]} for part in gpu["instances"]]
    assert [sorted(values) for values in own] == [[250, 252, 1002, 1004, 1005]] * 2
    assert [values[250] for values in own] == [9728, 40448]


@pytest.mark.parametrize("ending", ["q", "C-c", "SIGTERM"])
def test_the_terminal_is_restored(terminal, tmp_path, ending):
    terminal.type(f"cd {tmp_path}; stty -g > before; {PROGRAM} top --simulate h100")
    terminal.until("q quit")
    shell = terminal.state("pane_pid")
    if ending == "SIGTERM":
        [top] = children_of(shell)
        os.kill(top, signal.SIGTERM)
    else:
        terminal.press(ending)
    # It leaves the screen before it restores the modes, and Enter in between would end no line.
    wait_for(lambda: terminal.state("alternate_on") == "0" and not children_of(shell))
    terminal.type("stty -g | cmp - before && echo same=$?")
    terminal.until("same=0")
    assert terminal.state("cursor_flag") == "1"


def test_a_dumb_terminal_gets_the_plain_table(terminal):
    terminal.run("env", "TERM=dumb", PROGRAM, "top", "--simulate", "k80")
    terminal.until("PROCESSES", "1   simulated Tesla K80")


def test_a_pipe_gets_one_plain_table(make_world):
    world = make_world([BUSY, HOSTILE, {"profile": "rtx-4080"}])
    done = run("top", "--simulate", world.path, env={"LC_ALL": "C"})
    titles, busy, hostile, idle = done.stdout.splitlines()
    assert done.returncode == 0 and all(line.isprintable() for line in (busy, hostile))
    assert titles.split()[:5] == ["GPU", "DATA", "NAME", "UTIL", "SM"]
    assert re.fullmatch(r"0 +simulated H100.* 98% +94% +92% +23% .* power trainer\[4242\]", busy)
    assert hostile.index("98%") == busy.index("98%")
    assert re.search(r" 0% +0% +0% +0% +\S+ +- .* idle none$", idle)
    assert "GPU 2: NVLink missing (unsupported)" in done.stderr


@needs_root
def test_a_guest_sees_what_is_sampled_and_starts_no_sampling(serve):
    engine = serve([{"profile": "a100", "load": "tensor"}], "-c", 1000, fields=[TENSOR])
    engine.settled()
    sessions = engine.world.gpus()[0]["sessions"]
    # Another user can walk down to neither the build nor the test's folder.
    home = engine.socket.parent
    shutil.copy(PROGRAM, home)
    done = subprocess.run(["./warpgauge", "top", "--json", "--socket", engine.socket.name,
                           "--interval", "200ms"], cwd=home, user=GUEST, group=GUEST,
                          extra_groups=[], capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, done.stderr
    status = json.loads(done.stdout)
    fields = {field["name"]: field for field in status["gpus"][0]["fields"]}
    assert (status["interval_seconds"], fields[SM]["status"]) == (1, "no_permission")
    assert fields[TENSOR]["value"] == pytest.approx(0.916, abs=0.002)
    assert engine.world.gpus()[0]["sessions"] == sessions


def test_gpus_can_be_chosen(serve):
    engine = serve([{**BUSY, "count": 3}], fields=[UTIL])
    rows = engine.command("top", "--gpu", "2,0").stdout.splitlines()[1:]
    assert [row.split()[0] for row in rows] == ["0", "2"]
    wrong = engine.command("top", "--gpu", "7")
    assert (wrong.returncode, wrong.stdout) == (1, "") and 'no GPU "7"' in wrong.stderr


def test_it_starts_with_the_history_and_shows_past_incidents(terminal, serve):
    engine = serve([BUSY], "--allow-injection")

    def busy_seconds():
        return [value for series in fetch(engine, "/api/v1/history?last=120")["series"]
                for value in values(series, "gpu_utilization")]
    wait_for(lambda: busy_seconds().count(98) >= 3, 60)
    engine.world.load(0, "idle")
    wait_for(lambda: busy_seconds()[-1] == 0, 60)
    terminal.run(PROGRAM, "top", "--socket", engine.socket)
    terminal.until(matches("^Util .*[\u2587\u2588].*\u2581 0%"))
    engine.inject("xid", "--gpu", 0, "--code", 48)
    terminal.until(matches("^>0!"))
    engine.command("health", "clear", check=True)
    terminal.until(matches(r"GPU 0: Incident \d+ \w+ ago: Xid 48"))
    terminal.press("w")
    terminal.until("warpgauge incidents show 2")
