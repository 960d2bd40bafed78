"""The .deb, the tarball and the systemd units. tests/delivery/run installs them for real."""

import json
import os
import re
import shlex
import shutil
import socket
import subprocess
import sys

import pytest

import dcgm_clients
from harness import GRAPHICS, PLAIN_BUILD, PROGRAM, ROOT

pytestmark = pytest.mark.usefixtures("plain_build")

DCGM_NAMES = ["dcgm-exporter", "dcgmi", "nv-hostengine"]
SERVICES = ["warpgauge.service", "warpgauge-hostengine.service"]


def output(*command, **options):
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, timeout=300,
                          **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def pack(generator, folder):
    """With Makefiles, CPack would first run a build, under the other tests' feet."""
    output("cpack", "--config", PLAIN_BUILD / "CPackConfig.cmake", "-G", generator, "-B", folder,
           "-D", "CPACK_CMAKE_GENERATOR=Ninja")


def named_like_dcgm(tree):
    return [path for name in [*DCGM_NAMES, "libdcgm"] for path in tree.rglob(f"*{name}*")
            if path.parent.name != "warpgauge" and "/share/doc/warpgauge/" not in str(path)]


def assert_serves(serve, *command):
    engine = serve(None, "--simulate", "h100", command=command, cwd="/")
    engine.until(lambda page: page.value(GRAPHICS) is not None)
    workers = [pid for pid in engine.processes() if pid != engine.process.pid]
    for pid in workers:
        with open(f"/proc/{pid}/maps") as maps:
            assert str(PLAIN_BUILD) not in maps.read()
    assert workers and engine.stop() == 0


def assert_runs_embedded(library):
    found = output(sys.executable, dcgm_clients.__file__, library, "triton", cwd="/",
                   env={"WARPGAUGE_SIMULATE": "h100", "WARPGAUGE_SOCKET": "none"})
    assert json.loads(found)["0"]["203"] == 98


def test_the_debs(tmp_path, serve):
    pack("DEB", tmp_path)
    [main], [names] = tmp_path.glob("warpgauge_*.deb"), tmp_path.glob("warpgauge-dcgm-names_*.deb")
    tree, control = tmp_path / "tree", tmp_path / "control"
    output("dpkg-deb", "--extract", main, tree)
    assert [path.name for path in tree.iterdir()] == ["usr"] and not named_like_dcgm(tree)
    assert "libjansson" in output("dpkg-deb", "--field", main, "Depends")
    assert not output("dpkg-deb", "--field", main, "Conflicts").strip()
    assert "nvidia" not in output("dpkg-deb", "--info", main, "shlibs")
    assert (tree / "usr/share/doc/warpgauge/getting-started/installing.md").is_file()
    assert "Leon Sorokin" in (tree / "usr/share/doc/warpgauge/licences/uplot/LICENSE").read_text()
    assert next(tree.glob("usr/**/libwarpgauge.so.0")).is_file()
    assert_serves(serve, tree / "usr/bin/warpgauge", "serve")

    output("dpkg-deb", "--extract", names, tree)
    output("dpkg-deb", "--control", names, control)
    assert "datacenter-gpu-manager" in output("dpkg-deb", "--field", names, "Conflicts")
    assert sorted((control / "conffiles").read_text().split()) == sorted(
        f"/{path.relative_to(tree)}" for path in tree.glob("etc/dcgm-exporter/*"))
    [library] = tree.glob("usr/lib/*-linux-gnu/libdcgm.so.4")
    assert "ldconfig" in (control / "triggers").read_text()
    assert_runs_embedded(library)
    assert_serves(serve, tree / "usr/bin/dcgm-exporter",
                  "-f", tree / "etc/dcgm-exporter/dcp-metrics-included.csv")


def test_the_tarballs_work_wherever_they_are_moved(tmp_path, serve):
    pack("TGZ", tmp_path)
    (tmp_path / "out").mkdir()
    for tarball in tmp_path.glob("*.tar.gz"):
        output("tar", "xf", tarball, "-C", tmp_path / "out")
    [folder] = (tmp_path / "out").iterdir()
    moved = folder.rename(tmp_path / "some other place")
    assert_serves(serve, moved / "bin/warpgauge", "serve")
    assert_runs_embedded(next(moved.rglob("libdcgm.so.4")))
    for name in DCGM_NAMES:
        assert output(moved / "bin" / name, "--help").startswith(f"Usage: {name}")


def test_dcgms_names_are_installed_only_on_request_and_keep_an_edited_file(tmp_path):
    install = ["cmake", "--install", PLAIN_BUILD, "--prefix", "/usr"]
    staged = {**os.environ, "DESTDIR": str(tmp_path)}
    output(*install, env=staged)
    assert (tmp_path / "usr/bin/warpgauge").is_file() and not named_like_dcgm(tmp_path)

    edited = tmp_path / "etc/dcgm-exporter/default-counters.csv"
    edited.parent.mkdir(parents=True)
    edited.write_text("# mine\n")
    output(*install, "--component", "dcgm-names", env=staged)
    assert os.readlink(tmp_path / "usr/bin/dcgmi") == "warpgauge"
    assert edited.read_text() == "# mine\n" and len(list(edited.parent.iterdir())) == 3


@pytest.mark.parametrize("drop_ins, worst", [([], 3.0), (["pm.conf", "socket.conf"], 3.5)])
def test_systemd_accepts_the_units_and_finds_them_confined(tmp_path, drop_ins, worst):
    shipped = ROOT / "deploy/systemd"
    units = [shutil.copy(PLAIN_BUILD / "systemd" / name, tmp_path) for name in SERVICES]
    for name in SERVICES:
        (tmp_path / f"{name}.d").mkdir()
    for name in drop_ins:
        shutil.copy(shipped / name, tmp_path / "warpgauge.service.d")
    for unit in units:
        with open(unit) as file:
            text = re.sub(r"(?m)^(ExecStart=@?)warpgauge", rf"\g<1>{PROGRAM}", file.read())
        with open(unit, "w") as file:
            file.write(text)
    port = shutil.copy(shipped / "warpgauge.socket", tmp_path)
    said = output("systemd-analyze", "verify", "--man=no", "--recursive-errors=no", *units, port)
    assert "warpgauge" not in said
    output("systemd-analyze", "security", "--offline=true", f"--threshold={worst * 10:.0f}", *units)


@pytest.mark.parametrize("unit", SERVICES)
def test_a_units_command_reports_ready_and_feeds_the_watchdog(tmp_path, unit):
    text = (PLAIN_BUILD / "systemd" / unit).read_text()
    line = shlex.split(re.search(r"(?m)^ExecStart=(?:@warpgauge )?(.*)", text)[1])
    variables = {"WARPGAUGE_SOCKET": tmp_path / "control", "WARPGAUGE_SIMULATE": "h100",
                 "DCGM_EXPORTER_LISTEN": "127.0.0.1:0", "NOTIFY_SOCKET": tmp_path / "notify",
                 "WATCHDOG_USEC": "300000"}
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(tmp_path / "notify"))
        systemd.settimeout(30)
        with subprocess.Popen(line, executable=PROGRAM, env=variables) as engine:
            try:
                assert [systemd.recv(99), systemd.recv(99)] == [b"READY=1", b"WATCHDOG=1"]
            finally:
                engine.terminate()
    assert engine.returncode == 0
