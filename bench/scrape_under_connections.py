"""How long a scrape takes while DCGM's port is crowded with bad connections, or flooded.

    WARPGAUGE_BUILD=build /usr/bin/python3 bench/scrape_under_connections.py

Exits 1 if any scrape takes 100 ms or more. Run it on a machine that is otherwise idle.
"""

import collections
import contextlib
import itertools
import multiprocessing
import sys
import tempfile
import time
from pathlib import Path

from scrape_times import HEADINGS, columns, time_scrapes

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/e2e/support"))
import wire  # noqa: E402
from faults import gpus, node  # noqa: E402

SECONDS, LIMIT_MS = 5, 100


def nothing(_):
    time.sleep(3600)


def crowd(address):
    """Keeps a thousand open that are idle, slow or oversized, and renews a thousand a second."""
    wire.allow_many_files()
    connections = collections.deque()
    for number in itertools.count():
        connections.append(wire.misbehave(address, number))
        if len(connections) > 1000:
            connections.popleft().close()
            time.sleep(0.001)


def flood(address):
    """Sixteen clients ask for values as fast as they are answered."""
    clients = [wire.Client(address) for _ in range(16)]
    clients[0].watch([150, 155])
    body = wire.request("latest", wire.latest_payload(list(range(8)), [150, 155] * 64))
    while True:
        for client in clients:
            client.send(body)
        for client in clients:
            client.receive()


@contextlib.contextmanager
def running(trouble, address):
    process = multiprocessing.Process(target=trouble, args=[address])
    process.start()
    try:
        time.sleep(1)
        yield
        assert process.is_alive()
    finally:
        process.kill()
        process.join()


def main():
    slowest = 0
    print(f"{'on the port':14}{HEADINGS}")
    with tempfile.TemporaryDirectory() as folder, node(
            Path(folder), gpus("gpm", 8), "-c", 1000, "--dcgm-address", "127.0.0.1:0",
            fields=None) as engine:
        engine.settled()
        for trouble in (nothing, crowd, flood):
            with running(trouble, wire.tcp_address(engine)):
                times = time_scrapes(engine, SECONDS)
            slowest = max(slowest, times[-1])
            print(f"{trouble.__name__:14}{columns(times)}", flush=True)
    return slowest >= LIMIT_MS


if __name__ == "__main__":
    sys.exit(main())
