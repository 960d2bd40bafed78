"""Scrapes of a simulated 8-GPU default page, against nginx serving the same bytes.

    WARPGAUGE_BUILD=build /usr/bin/python3 bench/scrape_rate.py

Needs wrk and nginx, the `bench` group of scripts/common.sh. Each server has one worker, and wrk has
another core if there is one. Short runs alternate, and each ratio is the median of those of
neighbouring runs, which differ by up to a tenth. It takes two minutes.
nginx has no log, an open-file cache and a file gzipped beforehand; it runs with
and without sendfile, and the faster counts. Exits 1 if a ratio of requests a second is under 1.0.
"""

import contextlib
import gzip
import os
import re
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import urllib.request
from collections import namedtuple
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/e2e/support"))
from harness import OPENER, Engine, World, wait_for  # noqa: E402

ROUNDS, CONNECTIONS, TARGET = 21, 16, 1.0
ENCODINGS = {"plain": "identity", "gzip": "gzip"}
NGINX = shutil.which("nginx", path=os.environ["PATH"] + ":/usr/sbin")
NGINX_CONFIG = """
daemon off; master_process off; pid {sendfile}.pid;
events {{}}
http {{
    access_log off; etag off; keepalive_requests 1000000000;
    sendfile {sendfile}; tcp_nopush {sendfile}; output_buffers 1 1m; open_file_cache max=16;
    gzip_static on; gzip_vary on; default_type text/plain;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
    uwsgi_temp_path .; scgi_temp_path .;
    server {{ listen {address}; root .; }}
}}
"""
Server = namedtuple("Server", "address pid")
Run = namedtuple("Run", "rate cpu_us")


def fetch(server, encoding):
    request = urllib.request.Request(f"http://{server.address}/metrics",
                                     headers={"Accept-Encoding": encoding})
    with OPENER.open(request, timeout=10) as response:
        return response.read()


@contextlib.contextmanager
def nginx(folder, sendfile):
    with socket.create_server(("127.0.0.1", 0)) as placeholder:
        address = "%s:%d" % placeholder.getsockname()
    (folder / "nginx.conf").write_text(NGINX_CONFIG.format(address=address, sendfile=sendfile))
    with subprocess.Popen([NGINX, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as process:
        try:
            wait_for((folder / f"{sendfile}.pid").exists, what=lambda: "nginx did not start")
            yield Server(address, process.pid)
        finally:
            process.terminate()


def cpu_ns(pid):
    return sum(int(path.read_text().split()[0])
               for path in Path(f"/proc/{pid}/task").glob("*/schedstat"))


def measure(server, encoding):
    before = cpu_ns(server.pid)
    report = subprocess.run(
        ["wrk", "-t1", f"-c{CONNECTIONS}", "-d1s", "-H", f"Accept-Encoding: {encoding}",
         f"http://{server.address}/metrics"], capture_output=True, text=True, check=True).stdout
    used_ns = cpu_ns(server.pid) - before
    assert "Socket errors" not in report and "Non-2xx" not in report, report
    return Run(float(re.search(r"Requests/sec: +(\S+)", report)[1]),
               used_ns / 1000 / int(re.search(r"(\d+) requests in", report)[1]))


def median_run(runs):
    return Run(*map(statistics.median, zip(*runs)))


def compare(name, ours, peers, size):
    """Prints a row, and returns its ratio of requests a second."""
    own_runs, *peer_runs = zip(*([measure(server, ENCODINGS[name]) for server in (ours, *peers)]
                                 for _ in range(ROUNDS)))
    best_runs = max(peer_runs, key=lambda runs: median_run(runs).rate)
    own, best = median_run(own_runs), median_run(best_runs)
    ratio = median_run(Run(a.rate / b.rate, a.cpu_us / b.cpu_us)
                       for a, b in zip(own_runs, best_runs))
    print(f"{name:6}{size:8}{own.rate:12.0f}{best.rate:9.0f}{ratio.rate:7.2f}"
          f"{own.cpu_us:18.1f}{best.cpu_us:7.1f}{ratio.cpu_us:7.2f}", flush=True)
    return ratio.rate


def main():
    if not NGINX or not shutil.which("wrk"):
        return "this needs wrk and nginx: apt-get install wrk nginx-light"
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        engine = stack.enter_context(Engine(folder, world=World(folder, "a100-x8")))
        engine.settled(60)
        ours = Server(engine.address, engine.process.pid)
        packed = fetch(ours, "gzip")
        pages = {"plain": gzip.decompress(packed), "gzip": packed}
        (folder / "metrics").write_bytes(pages["plain"])
        (folder / "metrics.gz").write_bytes(packed)
        peers = [stack.enter_context(nginx(folder, sendfile)) for sendfile in ("on", "off")]
        assert all(fetch(peer, ENCODINGS[name]) == pages[name] for peer in peers for name in pages)

        cores = sorted(os.sched_getaffinity(0))
        for server in ours, *peers:
            os.sched_setaffinity(server.pid, cores[:1])
        os.sched_setaffinity(0, cores[-1:])
        print(f"{'':6}{'bytes':>8}{'requests/s':>12}{'nginx':>9}{'ratio':>7}"
              f"{'CPU us a request':>18}{'nginx':>7}{'ratio':>7}")
        return min([compare(name, ours, peers, len(pages[name])) for name in pages]) < TARGET


if __name__ == "__main__":
    sys.exit(main())
