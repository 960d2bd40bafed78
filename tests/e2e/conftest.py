import ctypes
import itertools
import signal

import pytest

import harness
from harness import BUILD, PLAIN_BUILD, SANITIZED, Engine, World
from sanitizers import pytest_configure  # noqa: F401

# Under nohup or `&` these are ignored, and the programs that the tests signal would inherit that.
# Python's own call works only in the main thread, where pytest-xdist does not always run us.
for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM):
    if signal.getsignal(number) == signal.SIG_IGN:
        ctypes.CDLL(None).signal(number, None)


@pytest.fixture
def plain_build(monkeypatch):
    """Makes run, World and Engine start the programs as they ship, without sanitizers."""
    if SANITIZED and PLAIN_BUILD == BUILD:
        pytest.skip("WARPGAUGE_PLAIN_BUILD names no build without sanitizers")
    for name in ("PROGRAM", "SIM"):
        monkeypatch.setattr(harness, name, PLAIN_BUILD / getattr(harness, name).relative_to(BUILD))


@pytest.fixture
def make_world(tmp_path):
    """make_world(scenario): a shipped name, a list of GPUs, or a whole scenario."""
    numbers = itertools.count()
    return lambda scenario: World(tmp_path / f"w{next(numbers)}", scenario)


@pytest.fixture
def serve(tmp_path, make_world):
    """serve(scenario or world or None, flags..., fields=[...]): an engine that must end cleanly."""
    engines = []

    def start(scenario, *flags, **options):
        ready = scenario is None or isinstance(scenario, World)
        world = scenario if ready else make_world(scenario)
        engines.append(Engine(tmp_path / f"e{len(engines)}", *flags, world=world, **options))
        return engines[-1]

    yield start
    running = [engine for engine in engines if engine.process.returncode is None]
    statuses = [engine.stop() for engine in running]
    assert not any(statuses), [engine.log() for engine in running]
