"""Timing scrapes one after another, for the benchmarks that trouble an engine meanwhile."""

import statistics
import time

HEADINGS = f"{'scrapes':>8}{'median ms':>11}{'99% ms':>9}{'worst ms':>10}"


def time_scrapes(engine, seconds):
    """In milliseconds, the slowest last."""
    times, deadline = [], time.monotonic() + seconds
    while (begun := time.monotonic()) < deadline:
        with engine.get("/metrics") as response:
            response.read()
        times.append((time.monotonic() - begun) * 1000)
        time.sleep(0.01)
    return sorted(times)


def columns(times):
    return (f"{len(times):8}{statistics.median(times):11.1f}"
            f"{times[len(times) * 99 // 100]:9.1f}{times[-1]:10.1f}")
