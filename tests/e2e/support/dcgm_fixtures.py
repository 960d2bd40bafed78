"""Fixtures that load libdcgm.so.4 into the test's own process, which has no sanitizers."""

import pytest

from dcgm_binding import AUTO, Library
from harness import BUILD, PLAIN_BUILD, SANITIZED


@pytest.fixture(name="dcgm")
def library_fixture(monkeypatch):
    """Embedded, it starts a private engine on one simulated H100."""
    if SANITIZED and PLAIN_BUILD == BUILD:
        pytest.skip("WARPGAUGE_PLAIN_BUILD names no build without sanitizers")
    monkeypatch.setenv("WARPGAUGE_SOCKET", "none")
    monkeypatch.setenv("WARPGAUGE_SIMULATE", "h100")
    library = Library(PLAIN_BUILD / "libdcgm.so.4")
    yield library
    library.Shutdown()


@pytest.fixture(name="join")
def join_fixture(dcgm, serve, monkeypatch):
    """join(scenario): starts an engine and gives it, once `dcgm` is embedded on it."""
    def join(scenario, mode=AUTO):
        engine = serve(scenario, "--allow-injection")
        monkeypatch.setenv("WARPGAUGE_SOCKET", str(engine.socket))
        dcgm.start(mode=mode)
        return engine
    return join
