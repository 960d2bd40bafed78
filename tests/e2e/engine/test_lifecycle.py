"""How the engine's processes begin and end, and what they load."""

import os
import signal
import time
from pathlib import Path

import pytest

from faults import DEFAULTS, FIELDS, Witness, all_at_once, gpus, inject, is_running, node, workers
from harness import Engine, World, ask, wait_for

NODE = gpus("gpm") + gpus("pm", 3)


def assert_sessions_were_closed(world):
    assert [(gpu["owner"], gpu["unclean_exits"]) for gpu in world.gpus()] == [(None, 0)] * 4
    assert all(gpu["sessions"] for gpu in world.gpus()[1:])


def end_engine(folder, ending, to_group, hung_call, lock):
    """Returns the seconds until its last process was gone, for bench/recovery_times.py."""
    world = World(folder / "world", NODE)
    with Engine(folder / "engine", "--allow-injection", *DEFAULTS, "-c", 300, world=world,
                fields=FIELDS, start_new_session=True) as engine:
        Witness(engine, 4).whole()
        if hung_call:
            inject(engine, "hang", 1, call=hung_call, lock=lock)
        if hung_call and "Stop" not in hung_call:
            wait_for(lambda: ask(engine, "list_faults")["faults"][0]["fired"])
        family, begun = engine.processes(), time.monotonic()
        (os.killpg if to_group else os.kill)(engine.process.pid, ending)
        assert engine.process.wait(10) == (-ending if ending == signal.SIGKILL else 0)
        wait_for(lambda: not any(map(is_running, family)))
        took = time.monotonic() - begun
        assert_sessions_were_closed(world)
        return took


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL], ids=lambda ending: ending.name)
def test_an_engine_killed_with_sampling_active_leaves_no_session_or_worker(tmp_path, ending):
    hangs = [(None, False), ("cuptiPmSamplingDecodeData", False), ("cuptiPmSamplingStop", False),
             ("cuptiPmSamplingDecodeData", True), ("nvmlDeviceGetUtilizationRates", True)]
    cases = [(ending, False, *hang) for hang in hangs]
    if ending == signal.SIGTERM:  # as from a service manager, and from a terminal
        cases += [(ending, True, None, False), (signal.SIGINT, True, None, False)]
    all_at_once(tmp_path, end_engine, cases)


def test_a_stopped_worker_is_woken_to_close_its_sessions(tmp_path):
    with node(tmp_path, NODE, "-c", 300) as engine:
        Witness(engine, 4).whole()
        os.kill(workers(engine, "pm")[None], signal.SIGSTOP)
    assert_sessions_were_closed(engine.world)


def test_workers_and_engine_end_with_their_launcher(serve):
    engine = serve(NODE, *DEFAULTS, "-c", 300, fields=FIELDS)
    Witness(engine, 4).whole()
    family = engine.processes()
    os.kill(next(pid for pid, name in family.items() if name == "wg-launcher"), signal.SIGKILL)
    assert engine.process.wait(10) == 1 and "the launcher has ended" in engine.log()
    wait_for(lambda: not any(map(is_running, family)))
    assert_sessions_were_closed(engine.world)


def test_the_profiler_library_is_loaded_only_where_it_is_needed(serve):
    def users(engine, library):
        Witness(engine, 1).whole()
        return [name for pid, name in engine.processes().items()
                if library in Path(f"/proc/{pid}/maps").read_text()]

    hopper, turing = (serve(gpus(source), fields=FIELDS) for source in ("gpm", "pm"))
    assert users(hopper, "libcupti") == [] and users(turing, "libcupti") == ["wg-pm"]
    assert users(hopper, "libnvidia-ml") == ["wg-nvml"]
