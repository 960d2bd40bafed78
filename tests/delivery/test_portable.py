"""The portable tarballs and the RPMs. tests/delivery/portable builds them and runs this."""

import base64
import contextlib
import os
import pty
import re
import shutil
import sqlite3
import ssl
import subprocess
import urllib.error
import urllib.request
from pathlib import Path

import pytest

from harness import GRAPHICS, Engine, Page, wait_for

HERE = Path(__file__).parent
PACKAGES = Path(os.environ["WARPGAUGE_PACKAGES"])
KITS = Path(os.environ["WARPGAUGE_KITS"])
ARCHES = ["x86_64", "aarch64"]
GLIBC = ["libc.so.6", "libm.so.6", "libdl.so.2", "libpthread.so.0", "librt.so.1"]
LOADERS = {"x86_64": "ld-linux-x86-64.so.2", "aarch64": "ld-linux-aarch64.so.1"}
# With h100 the profiling source is gpm, and with a100-x8 it is pm, which loads CUPTI.
SCENARIOS = ["h100", "a100-x8"]


def output(*command, **options):
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, timeout=300,
                          **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def package(pattern):
    [path] = PACKAGES.glob(pattern)
    return path


def unpack(folder, arch="x86_64", name="warpgauge-portable"):
    folder.mkdir(parents=True, exist_ok=True)
    output("tar", "xf", package(f"{name}-[0-9]*-{arch}.tar.gz"), "-C", folder,
           "--strip-components=1")
    return folder


def sysroot(arch):
    return KITS / f"kit-{arch}/conda/{arch}-conda-linux-gnu/sysroot"


def copy_into(root, path, source=None):
    target = root / str(path).lstrip("/")
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source or path, target)


def inside(root, *command, user="0:0"):
    """The command, in that root. Its /proc is mounted for it alone."""
    (root / "proc").mkdir(exist_ok=True)
    return ["unshare", "--mount", "sh", "-c", 'mount -t proc proc "$0/proc" && exec "$@"', root,
            "chroot", f"--userspec={user}", root, *command]


def engine_inside(root, folder, command, *flags, user="0:0"):
    """The engine's socket and state are at the folder's path within the root."""
    own = root / folder.relative_to("/")
    own.mkdir(parents=True)
    os.chown(own, *map(int, user.split(":")))
    return Engine(folder, *flags, command=inside(root, *command, user=user), cwd="/")


def assert_serves(engine, seconds=60):
    with engine:
        page = engine.until(lambda page: page.value(GRAPHICS) is not None and
                            page.value("DCGM_FI_DEV_GPU_TEMP") is not None, seconds)
        assert 0 <= page.value(GRAPHICS) <= 1 and 10 < page.value("DCGM_FI_DEV_GPU_TEMP") < 100
        assert engine.stop() == 0, engine.log()


@pytest.fixture
def bare(tmp_path):
    """A root with nothing but glibc 2.28 and the tarball."""
    root = tmp_path / "root"
    for name in (*GLIBC, LOADERS["x86_64"]):
        copy_into(root, f"lib64/{name}", sysroot("x86_64") / "lib64" / name)
    unpack(root / "opt/any where")
    return root


BARE_PROGRAM = "/opt/any where/bin/warpgauge"


@pytest.mark.parametrize("arch", ARCHES)
def test_no_file_needs_more_than_glibc_2_28(tmp_path, arch):
    unpack(tmp_path, arch, "warpgauge-portable-dcgm-names")
    files = [path for path in unpack(tmp_path, arch).rglob("*") if path.is_file()]
    binaries = [path for path in files if path.read_bytes().startswith(b"\x7fELF")]
    bundled = {path.name for path in tmp_path.glob("lib/warpgauge/bundled/*")}
    assert len(binaries) > len(bundled) > 10
    assert not [name for name in bundled if name.startswith("lib")]
    versions = set()
    for path in binaries:
        said = output("readelf", "--wide", "--file-header", "--dynamic", "--version-info", path)
        assert {"x86_64": "X86-64", "aarch64": "AArch64"}[arch] in said, path
        needed = set(re.findall(r"\(NEEDED\).*\[(.*)\]", said))
        assert needed <= {*GLIBC, LOADERS[arch], *bundled}, path
        for folders in re.findall(r"\(R(?:UN)?PATH\).*\[(.*)\]", said):
            assert all(folder.startswith(("$ORIGIN/", "/usr/lib/warpgauge"))
                       for folder in folders.split(":")), path
        versions |= set(re.findall(r"Name: GLIBC_(\S+)", said))
    newest = max(tuple(map(int, version.split("."))) for version in versions)
    print(f"{len(binaries)} binaries; the newest symbol is of glibc {newest}")
    assert newest <= (2, 28)
    assert not [path for path in files if bytes(KITS / f"kit-{arch}") in path.read_bytes()]


@pytest.mark.parametrize("arch", ARCHES)
def test_the_licences_come_along(tmp_path, arch):
    folder = unpack(tmp_path, arch) / "share/doc/warpgauge/licences"
    listed = re.findall(r"^(\S+) \d\S*, ", (folder / "README").read_text(), re.M)
    assert len(listed) == 10
    for name in set(listed) - {"libsqlite"}:
        assert any(path.stat().st_size > 500 for path in (folder / name).iterdir()), name


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_it_serves_with_no_other_file_than_glibc(bare, tmp_path, scenario):
    assert_serves(engine_inside(bare, tmp_path / "engine", [BARE_PROGRAM, "serve"],
                                "--simulate", scenario))


def test_it_records_with_no_other_file_than_glibc(bare):
    output(*inside(bare, BARE_PROGRAM, "record", "--simulate", "a100-x8", "--duration", "1s",
                   "-o", "/capture"))
    with contextlib.closing(sqlite3.connect(bare / "capture")) as capture:
        assert capture.execute("SELECT count(*) FROM sqlite_master").fetchone()[0] > 0
    output(*inside(bare, BARE_PROGRAM, "report", "/capture"))


def test_tls_a_password_and_the_hosts_ca_file_work(bare, tmp_path):
    folder = bare / "etc/pki"
    folder.mkdir(parents=True)
    output("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=test",
           "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", "key", "-out", "cert", cwd=folder)
    (bare / "web.yml").write_text(
        "tls_server_config: {cert_file: /etc/pki/cert, key_file: /etc/pki/key,\n"
        "  client_ca_file: /etc/pki/cert, client_auth_type: RequireAndVerifyClientCert}\n"
        "basic_auth_users: {me: $2b$10$iCaOwp6dRGD2nGEGnvybOuerFxF39Y/r1tBQgKF/DSr5NUcgSQtgO}\n")
    context = ssl.create_default_context(cafile=folder / "cert")
    context.load_cert_chain(folder / "cert", folder / "key")
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}),
                                         urllib.request.HTTPSHandler(context=context))
    with engine_inside(bare, tmp_path / "engine", [BARE_PROGRAM, "serve"], "--simulate", "h100",
                       "--web-config-file", "/web.yml") as engine:
        def scrape(login):
            request = urllib.request.Request(f"https://{engine.address}/metrics", headers={
                "Authorization": "Basic " + base64.b64encode(login).decode()})
            with opener.open(request, timeout=30) as response:
                return Page(response.read().decode())
        wait_for(lambda: scrape(b"me:change me").value(GRAPHICS) is not None, 60)
        with pytest.raises(urllib.error.HTTPError, match="401"):
            scrape(b"me:wrong")


@pytest.mark.parametrize("folder", ["usr/share/terminfo", "lib/terminfo", "etc/terminfo", None])
def test_top_finds_the_hosts_terminfo(bare, tmp_path, folder):
    if folder:
        copy_into(bare, f"{folder}/x/xterm", "/lib/terminfo/x/xterm")
    screen, terminal = pty.openpty()
    os.set_blocking(screen, False)
    shown = bytearray()

    def has_shown_a_gpu():
        with contextlib.suppress(BlockingIOError):
            shown.extend(os.read(screen, 65536))
        return b"H100" in shown or top.poll() is not None

    with engine_inside(bare, tmp_path / "engine", [BARE_PROGRAM, "serve"],
                       "--simulate", "h100") as engine:
        line = inside(bare, BARE_PROGRAM, "top", "--socket", engine.socket)
        with subprocess.Popen(line, stdin=terminal, stdout=terminal, stderr=terminal,
                              env={"TERM": "xterm", "PATH": os.environ["PATH"]}) as top:
            try:
                wait_for(has_shown_a_gpu, 60, lambda: shown)
            finally:
                top.terminate()
    os.close(screen)
    os.close(terminal)
    # Only xterm's entry tells how to switch to the second screen.
    assert (b"\x1b[?1049h" in shown) == bool(folder), shown


@pytest.mark.parametrize("exposed", [False, True], ids=["as shipped", "with ours preloaded"])
def test_nvidias_libraries_get_the_systems_libraries(tmp_path, exposed):
    """The second case shows that the first would notice."""
    tree, report = unpack(tmp_path / "tree"), tmp_path / "report"
    report.touch()
    output("gcc", "-shared", "-fPIC", "-D_GNU_SOURCE", HERE / "whose_libraries.c",
           "-lcrypto", "-lz", "-o", tmp_path / "libcupti.so.13")
    variables = {"WARPGAUGE_CUPTI_DIR": str(tmp_path), "REPORT": str(report)}
    if exposed:
        variables["LD_PRELOAD"] = str(next(tree.glob("lib/warpgauge/warpgauge-*.so")))
    with Engine(tmp_path / "engine", "--simulate", "a100-x8", env=variables,
                command=[tree / "bin/warpgauge", "serve"]) as engine:
        files = wait_for(lambda: report.read_text().split(), 60, engine.log)
    assert [file.startswith(str(tree)) for file in files[:2]] == [exposed, exposed], files


def test_the_commands_of_record_and_pause_get_the_systems_libraries(tmp_path):
    tree = unpack(tmp_path / "tree")
    program, command = tree / "bin/warpgauge", ["--", "sh", "-c", "env; ldd /usr/bin/openssl"]
    with Engine(tmp_path / "engine", "--simulate", "h100", command=[program, "serve"]) as engine:
        engine.settled(60)
        paused = output(program, "pause", "--socket", engine.socket, *command)
    recorded = output(program, "record", "--simulate", "a100-x8", "-o", tmp_path / "capture",
                      *command)
    assert str(tree) not in paused
    for said in (paused, recorded):
        assert re.search(r"libcrypto\.so\.3 => (/usr)?/lib/", said) and "bundled" not in said


def test_a_program_can_use_the_library(tmp_path):
    said = output("ldd", "-r", unpack(tmp_path) / "lib64/libwarpgauge.so.0")
    assert f"wg-jansson.so.4 => {tmp_path}/" in said and "not found" not in said


def test_it_takes_little_more_memory_than_the_ordinary_build(tmp_path):
    pss = {}
    for name in ("warpgauge", "warpgauge-portable"):
        program = unpack(tmp_path / name, name=name) / "bin/warpgauge"
        with Engine(tmp_path / f"{name}.run", "--simulate", "h100",
                    command=[program, "serve"]) as engine:
            engine.settled(60)
            pss[name] = engine.pss_mib()
    print(", ".join(f"{name}: {mib:.1f} MiB PSS" for name, mib in pss.items()))
    # On a real GPU the ordinary build takes 19.8 MiB, and the limit for this one is 26.
    assert pss["warpgauge-portable"] - pss["warpgauge"] <= 26 - 19.8


def make_rpm_root(root):
    """This machine's shell, rm, systemd-sysusers and glibc, and a package that claims them."""
    for program in ("/bin/sh", "/bin/rm", "/bin/systemd-sysusers"):
        for path in (program, *re.findall(r"/\S+", output("ldd", program))):
            copy_into(root, path)
    for name in GLIBC:
        copy_into(root, f"/lib/x86_64-linux-gnu/{name}")
    (root / "etc").mkdir()  # systemd-sysusers does not make it
    spec = root.parent / "glibc.spec"
    spec.write_text("Name: glibc\nVersion: 2.28\nRelease: 1\nSummary: a stand-in\nLicense: none\n"
                    "Provides: /bin/sh\n%description\n%files\n")
    output("rpmbuild", "-bb", "--define", f"_topdir {root.parent}/rpm", spec)
    return next(root.parent.glob("rpm/RPMS/*/*.rpm"))


def test_libdcgm_starts_its_engine_with_no_other_file_than_glibc(bare):
    tree = unpack(bare / "opt/any where", name="warpgauge-portable-dcgm-names")
    system = sysroot("x86_64")
    output("cc", f"--sysroot={system}", f"-B{system}/usr/lib64", f"-L{system}/usr/lib64",
           f"-Wl,-rpath-link,{system}/lib64", "-nostdinc", f"-I{system}/usr/include",
           "-I", output("cc", "-print-file-name=include").strip(), "-I", tree / "include",
           HERE / "../libdcgm/like_triton.c", "-L", tree / "lib64", "-ldcgm", "-o", bare / "client")
    (bare / "dev").mkdir()
    (bare / "dev/null").touch()
    found = output(*inside(bare, "/client"),
                   env={**os.environ, "LD_LIBRARY_PATH": "/opt/any where/lib64",
                        "WARPGAUGE_SIMULATE": "h100", "WARPGAUGE_SOCKET": "none"})
    assert '"203": 98.0' in found


def test_the_rpms_install_serve_and_go(tmp_path):
    root = tmp_path / "root"
    rpm = ["rpm", "--root", root, "--dbpath", "/var/lib/rpm"]
    main, names = (package(f"{name}-[0-9]*.x86_64.rpm")
                   for name in ("warpgauge", "warpgauge-dcgm-names"))
    assert not re.search("nvidia|cuda|cupti|wg-", output(*rpm, "-qp", "--provides", main))
    assert "datacenter-gpu-manager" in output(*rpm, "-qp", "--conflicts", names)
    output(*rpm, "--install", make_rpm_root(root))
    (root / "proc").mkdir()
    output("unshare", "--mount", "sh", "-c", 'mount -t proc proc "$0/proc" && exec "$@"', root,
           *rpm, "--install", main)

    user = re.search(r"^warpgauge:x:(\d+:\d+):.*:/var/lib/warpgauge:",
                     (root / "etc/passwd").read_text(), re.M)[1]
    output("dpkg-deb", "--extract", package("warpgauge_*.deb"), tmp_path / "deb")
    for folder in ("usr/lib/systemd", "usr/lib/sysusers.d", "usr/share/warpgauge/systemd"):
        output("diff", "-r", tmp_path / "deb" / folder, root / folder)
    assert not (root / "usr/bin/dcgmi").is_symlink()
    assert_serves(engine_inside(root, tmp_path / "main", ["/usr/bin/warpgauge", "serve"],
                                "--simulate", "h100", user=user))

    # With a file capability, the loader does not follow the program's relative path.
    output("setcap", "cap_chown=p", root / "usr/bin/warpgauge")
    output(*inside(root, "/usr/bin/warpgauge", "--version", user=user))
    output("setcap", "-r", root / "usr/bin/warpgauge")

    output(*rpm, "--install", names)
    assert (root / "usr/lib64/libdcgm.so").is_file()
    assert "ldconfig" in output(*rpm, "-q", "--scripts", "warpgauge-dcgm-names")
    counters = "/etc/dcgm-exporter/dcp-metrics-included.csv"
    assert counters in output(*rpm, "-q", "--configfiles", "warpgauge-dcgm-names").split()
    assert_serves(engine_inside(root, tmp_path / "names", ["/usr/bin/dcgm-exporter"], "-f",
                                counters, "--simulate", "a100-x8", user=user))

    copy_into(root, "usr/lib/warpgauge/cupti/13/libcupti.so.13", "/bin/sh")
    output(*rpm, "--erase", "warpgauge", "warpgauge-dcgm-names")
    assert not [path for top in ("usr", "etc") for path in (root / top).rglob("*")
                if re.search("warpgauge|dcgm", path.name)]


def test_the_rpm_for_aarch64_says_so():
    assert output("rpm", "-qp", "--qf", "%{ARCH}", package("warpgauge-[0-9]*.aarch64.rpm")) == \
        "aarch64"


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_the_build_for_aarch64_serves_under_qemu(tmp_path, scenario):
    root, preload = sysroot("aarch64"), tmp_path / "preload.so"
    output("aarch64-linux-gnu-gcc", "-shared", "-fPIC", f"--sysroot={root}", f"-B{root}/usr/lib64",
           "-D_GNU_SOURCE", HERE / "under_qemu.c", "-ldl", "-o", preload)
    program = unpack(tmp_path / "tree", "aarch64") / "bin/warpgauge"
    variables = {"QEMU_LD_PREFIX": str(root), "QEMU_SET_ENV": f"LD_PRELOAD={preload}"}
    assert_serves(Engine(tmp_path / "engine", "--simulate", scenario, env=variables,
                         command=["qemu-aarch64", program, "serve"]), seconds=120)
