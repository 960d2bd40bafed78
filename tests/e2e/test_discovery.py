"""GPUs that come, go and change places across a reload of the driver."""

from harness import SM, UTIL, World

HEALTH = "DCGM_EXP_GPU_HEALTH_STATUS"
LOADS = [("tensor", 98), ("half-duty", 48), ("ffma", 100)]  # by slot, with their utilisation


def cards(*slots, **keys):
    return [{"profile": "a100", "slot": slot, "load": LOADS[slot][0], **keys} for slot in slots]


def start(serve, gpus):
    engine = serve(gpus, "--allow-injection", "-c", 300, "--pm-memory", 8,
                   fields=[UTIL, SM, HEALTH])
    engine.settled()
    return engine


def reload_driver(engine, gpus):
    """Workers that start from now on find the new GPUs, and no fault."""
    later = World(engine.world.path.parent / "later", gpus)
    engine.inject("no-driver")
    engine.until(lambda page: page.missing().get(UTIL) == "no_driver")
    later.path.replace(engine.world.path)


def await_slots(engine, slots):
    """`slots` has the slot of each GPU number that is to work."""
    page = engine.until(lambda page: len(page.rows(UTIL)) == len(page.rows(SM)) == len(slots))
    assert {int(labels["gpu"]): (labels["pci_bus_id"], value)
            for labels, value in page.rows(UTIL)} == {
        gpu: (f"00000000:1{slot}:00.0", LOADS[slot][1]) for gpu, slot in slots.items()}
    return page


def test_a_new_gpu_gets_a_new_number_whatever_its_index(serve):
    engine = start(serve, cards(1, 2))
    reload_driver(engine, cards(0, 1, 2))
    assert await_slots(engine, {0: 1, 1: 2, 2: 0}).value("warpgauge_gpus_expected", None) == 3


def test_a_gpu_that_has_left_keeps_its_number_and_is_lost(serve):
    engine = start(serve, cards(0, 1))
    reload_driver(engine, cards(1, 2))
    page = await_slots(engine, {1: 1, 2: 2})
    assert page.missing(0) == {UTIL: "gpu_lost", SM: "gpu_lost"}
    assert page.value("warpgauge_gpu_health", 0) == 2


def test_a_new_card_in_an_old_slot_inherits_no_xid(serve):
    engine = start(serve, cards(0))
    engine.inject("xid", "--code", 48)
    engine.until(lambda page: page.rows("warpgauge_xid_total"))
    reload_driver(engine, cards(0, card=9))
    page = await_slots(engine, {0: 0})
    assert page.rows(UTIL)[0][0]["UUID"].endswith("09")
    assert not page.rows("warpgauge_xid_total") and page.value("warpgauge_gpu_health") == 0


def test_a_gpu_that_is_not_read_is_never_called_well(serve):
    engine = start(serve, cards(0))
    assert engine.command("release").returncode == 0
    page = engine.scrape()
    assert page.missing()[HEALTH] == "released"
    assert not page.rows(HEALTH) and not page.rows("warpgauge_gpu_health")
    assert engine.command("resume").returncode == 0
    engine.until(lambda page: page.value("warpgauge_gpu_health") == 0)
    engine.inject("no-driver")
    page = engine.until(lambda page: page.missing().get(UTIL) == "no_driver")
    assert page.value("warpgauge_gpu_health") != 0  # absent until the failure is judged
    page = engine.until(lambda page: page.value("warpgauge_gpu_health") == 1)
    assert page.value(HEALTH, health_watch="DRIVER") == 10
    engine.inject("clear")
    engine.until(lambda page: page.value("warpgauge_gpu_health") == 0)
