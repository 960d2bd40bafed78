"""The limits on files and command lines in the manual: just within works, and past them the
refusal names the limit. Every command runs under a cap on time and memory."""

import contextlib
import json
import os
import re
import sqlite3
import struct
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from harness import PROGRAM, ROOT, SANITIZED, SIM, UTIL, wait_for

KIB, MIB = 1 << 10, 1 << 20
CPU_SECONDS = 20 if SANITIZED else 5
SPARE_MIB = 400 if SANITIZED else 0  # AddressSanitizer holds on to what is freed
ROW = "DCGM_FI_DEV_GPU_TEMP,gauge,"
ALLOW = "--kubernetes-pod-label-allowlist-regex"


class Capped:
    """A command that is ended if it computes for too long or takes too much memory."""

    def __init__(self, *line, mib=64):
        self.mib, self.output = mib + SPARE_MIB, tempfile.TemporaryFile("w+", errors="replace")
        script = f"ulimit -t {CPU_SECONDS}" + ("" if SANITIZED else f"; ulimit -d {mib * KIB}")
        self.process = subprocess.Popen(
            ["sh", "-c", script + '; exec "$@"', "sh", *map(str, line)], stdout=self.output,
            stderr=self.output, stdin=subprocess.DEVNULL, env={**os.environ, "ASAN_OPTIONS": (
                f"{os.environ.get('ASAN_OPTIONS', '')}:hard_rss_limit_mb={self.mib}")})

    def expect(self, status, text):
        try:
            self.process.wait(60)
        finally:
            self.process.kill()
        with self.output:
            self.output.seek(0)
            said = self.output.read()
        assert self.process.returncode == status and text in said, said[-2000:]


def check(*flags):
    return Capped(PROGRAM, "serve", "--check", *flags)


def prepare(scenario, folder):
    return Capped(SIM, "prepare", scenario, folder / "world")


def peak_mib(engine):
    status = Path(f"/proc/{engine.process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s+(\d+)", status)[1]) / KIB - SPARE_MIB


@pytest.mark.parametrize("make, most, limit", [
    (lambda n: (ROW + "\n").ljust(n, "#"), MIB, "limit of 1 MiB"),
    (lambda n: (ROW + "\n") * n, 4096, "limit of 4096 rows"),
    (lambda n: ROW + "x" * n, 4096, "limit of 4096 bytes"),
    (lambda n: "".join(f"sm__m{i}\n" for i in range(n)), 256, "at most 256")])
def test_the_counters_file(tmp_path, make, most, limit):
    path = tmp_path / "counters.csv"
    path.write_text(make(most))
    check("-f", path).expect(0, "is valid")
    path.write_text(make(most + 1))
    check("-f", path).expect(1, limit)


@pytest.mark.parametrize("unit", ["DCGM_FI_" + "QZ" * 130 + "\n", '"', '"#\n', "' ", '\\" ', ","],
                         ids=range(6))
def test_a_counters_file_full_of_nonsense_is_refused_quickly(tmp_path, unit):
    path = tmp_path / "counters.csv"
    path.write_text(unit * (MIB // len(unit)))
    check("-f", path).expect(1, "counters.csv:")


def scenario(gpus=1, faults=0, **keys):
    return json.dumps({"version": 1, "gpus": [{"profile": "t4", **keys}] * gpus,
                       "faults": [{"kind": "frozen"}] * faults})


@pytest.mark.parametrize("make, most, limit", [
    (lambda n: scenario().ljust(n), MIB, "limit of 1 MiB"),
    (lambda n: scenario(gpus=n), 128, "at most 128"),
    (lambda n: scenario(faults=n), 1024, "at most 1024"),
    (lambda n: scenario(load=[{"seconds": 1}] * n), 32, "1 to 32 phases")])
def test_the_scenario(tmp_path, make, most, limit):
    path = tmp_path / "scenario.json"
    path.write_text(make(most))
    prepare(path, tmp_path).expect(0, "/lib")
    path.write_text(make(most + 1))
    prepare(path, tmp_path).expect(1, limit)


@pytest.mark.parametrize("content, status, text", [
    (b"[" * MIB, 1, "depth"), (b"[" + b"{}," * (MIB // 3 - 1) + b"0]", 1, "expected an object"),
    (scenario().encode("utf-8-sig"), 0, "/lib"), (scenario().encode("utf-16"), 1, "as UTF-8"),
    (b'{"version": 1.0, "gpus": [{"profile": "t4", "count": 2.0}],'
     b' "faults": [{"kind": "xid", "gpu": 1.0, "code": 79.0}]}', 0, "/lib"),
    (scenario(count=1.5).encode(), 1, "whole number")],
    ids=["deep", "wide", "marked", "utf-16", "points", "fraction"])
def test_odd_scenarios(tmp_path, content, status, text):
    (tmp_path / "scenario.json").write_bytes(content)
    Capped(SIM, "prepare", tmp_path / "scenario.json", tmp_path / "world", mib=128).expect(
        status, text)


def test_an_endless_device(tmp_path):
    check("-f", "/dev/zero").expect(1, "limit of 1 MiB")
    prepare("/dev/zero", tmp_path).expect(1, "limit of 1 MiB")
    Capped(PROGRAM, "report", "/dev/zero").expect(1, "not a regular file")


def test_a_pipe_may_be_slow_but_must_end(tmp_path):
    silent, slow, deserted = pipes = [tmp_path / name for name in ("silent", "slow", "deserted")]
    for pipe in pipes:
        os.mkfifo(pipe)
    with open(silent, "r+b", 0), open(slow, "r+b", 0) as writer:
        stuck = [check("-f", silent), prepare(silent, tmp_path)]
        patient = check("-f", slow)
        check("-f", deserted).expect(1, "lists no fields")
        Capped(PROGRAM, "report", silent).expect(1, "not a regular file")
        wait_for(lambda: has_open(patient.process.pid, slow))
        time.sleep(1)
        writer.write(ROW.encode())
        writer.close()
        patient.expect(0, "is valid")
        for command in stuck:
            command.expect(1, "limit of 10 s")


def has_open(pid, path):
    return any(os.path.realpath(fd) == str(path) for fd in Path(f"/proc/{pid}/fd").iterdir())


@pytest.mark.parametrize("flag, within, past, limit", [
    ("-d", "g:0" + ",1" * 63, "g:0" + ",1" * 64, "at most 64"),
    (ALLOW, "a," * 256, "a," * 257, "256 patterns"),
    (ALLOW, "a" * 1024, "a" * 1025, "1024 characters"),
    (ALLOW, "[a-z]{1000}", "((a{200}){200}){200}", "too large")], ids=range(4))
def test_flags(flag, within, past, limit):
    check(flag, within).expect(0, "is valid")
    check(flag, past).expect(1, limit)


def ids(count):
    return "".join(f"{i}\n" for i in range(count))


def others(count, text=""):
    """Files of GPUs that the node lacks, which are read before that of nvidia0."""
    return {str(100 + i): text for i in range(count)}


def test_job_files(serve, tmp_path):
    """Each case is the files for a number, the most that leaves the last id in, and the limit."""
    cases = [
        (lambda n: {"nvidia0": "\n" * (n - 4) + "last"}, 64 * KIB, "64 KiB for a file"),
        (lambda n: {"nvidia0": "last".ljust(n, "!")}, 256, "256 bytes for an id"),
        (lambda n: {"nvidia0": "0\n" * (n - 1) + "last"}, 1024, "1024 ids in a file"),
        (lambda n: {**others(3, ids(1024)), "99": ids(n - 3073), "nvidia0": "last"}, 4096,
         "4096 ids in the folder"),
        (lambda n: {**others(n - 1), "nvidia0": "last"}, 1024, "1024 files"),
        (lambda n: {**others(31, "\n" * 64 * KIB), "99": "\n" * (n - 31 * 64 * KIB - 4),
                    "nvidia0": "last"}, 2 * MIB, "2048 KiB for the folder")]
    folder = tmp_path / "jobs"
    engine = serve("h100", "--hpc-job-mapping-dir", folder, fields=[UTIL])

    def replace(files):
        fresh = Path(tempfile.mkdtemp(dir=tmp_path))
        for name, text in files.items():
            (fresh / name).write_text(text)
        if folder.exists():
            folder.rename(tempfile.mkdtemp(dir=tmp_path))
        fresh.rename(folder)

    for make, most, limit in cases:
        replace(make(most))
        engine.until(lambda page: 'hpc_job="last' in page.text)
        assert limit not in engine.log()
        replace(make(most + 1))
        engine.until(lambda page: 'hpc_job="last' not in page.text and limit in engine.log())
    assert peak_mib(engine) < 64


def test_a_crowded_job_folder(serve, tmp_path):
    folder = tmp_path / "jobs"
    folder.mkdir()
    os.mkfifo(folder / "nvidia0")
    (folder / "0").write_bytes(b"\xef\xbb\xbf 7\t\r\n")
    for i in range(16384 - 2):
        os.link(folder / "0", folder / f"note{i}")
    engine = serve("h100", "--hpc-job-mapping-dir", folder, fields=[UTIL])
    engine.until(lambda page: page.rows(UTIL, hpc_job=7))
    assert "nvidia0 are left out: it is not a regular file" in engine.log()
    assert "entries" not in engine.log()
    (folder / "one more").touch()
    wait_for(lambda: "16384 entries" in engine.log())


def xid(code, header=""):
    return f"{header}NVRM: Xid (PCI:0000:10:00): {code}, Ch 00000008"


def test_the_kernel_log(serve, tmp_path):
    path = tmp_path / "kernel.log"
    path.touch()
    engine = serve("h100", "--kmsg", path, fields=[UTIL])
    engine.settled()
    wait_for(lambda: engine.status()["driver"]["kernel_log"])
    repeated = "kernel: message repeated 99999999999 times: [ "
    with open(path, "a") as log:
        log.write(xid(13).split(",")[0].rjust(2048) + "\n" + xid(31, " " * 2048) + "\n")
        log.write(xid(43).ljust(8 * MIB, "x") + "\n" + xid(45, repeated) + "]\n")
        log.write("".join(xid(code) + "\n" for code in range(1000, 2000)) + xid(69) + "\n")
    page = engine.until(lambda page: page.value("warpgauge_xid_total", xid=69), 60)
    totals = {int(labels["xid"]): value for labels, value in page.rows("warpgauge_xid_total")}
    assert totals == {13: 1, 43: 1, 45: 1000000, 69: 1, **dict.fromkeys(range(1000, 1032), 1)}
    assert peak_mib(engine) < 64


def test_an_endless_kernel_log_starves_no_scrape(serve, tmp_path):
    path = tmp_path / "kernel.log"
    path.touch()
    engine = serve("h100", "--kmsg", path, fields=[UTIL])
    engine.settled()
    wait_for(lambda: engine.status()["driver"]["kernel_log"])
    path.write_text((xid(45, "kernel: message repeated 1000000 times: [ ") + "]\n") * 10000)
    first = engine.until(lambda page: page.value("warpgauge_xid_total", xid=45))
    engine.until(lambda page: page.value(UTIL) is not None and page.value(
        "warpgauge_xid_total", xid=45) > first.value("warpgauge_xid_total", xid=45))
    assert peak_mib(engine) < 64


def test_a_device_is_no_kernel_log(serve):
    engine = serve("h100", "--kmsg", "/dev/zero", fields=[UTIL])
    wait_for(lambda: "not a file, a FIFO or /dev/kmsg" in engine.log())
    assert engine.settled().value(UTIL) is not None
    assert engine.status()["driver"]["kernel_log"] is None


def execute(path, script):
    with contextlib.closing(sqlite3.connect(path)) as db:
        db.executescript(f"PRAGMA synchronous = OFF; BEGIN; {script}; COMMIT")
    return path


def numbers(count):
    return f"WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {count})"


def capture(folder, script=""):
    """One metric and no samples, and then the script."""
    return execute(tempfile.mkstemp(dir=folder)[1], """
        PRAGMA application_id = 0x57475543; PRAGMA user_version = 1;
        CREATE TABLE facts (key, value); CREATE TABLE metrics (name, unit, role);
        CREATE TABLE timeline (id INTEGER PRIMARY KEY, start_ns, end_ns, gap, samples);
        INSERT INTO facts VALUES ('period_ns', 1); INSERT INTO metrics VALUES ('m', '', '');
        """ + script)


def report(path, mib=64):
    return Capped(PROGRAM, "report", path, "--html", os.devnull, mib=mib)


def samples(count):
    return f"x'{struct.pack('<IIf', 0, 1, 0.5).hex() * count}'"


@pytest.mark.parametrize("make, within, past, limit", [
    (lambda n: f"{numbers(n - 1)} INSERT INTO metrics (name) SELECT i FROM n", 48, 49, "is 48"),
    (lambda n: f"INSERT INTO timeline VALUES (1, 0, {n}, NULL, {samples(n)})", MIB // 12,
     MIB // 12 + 1, "1024 KiB"),
    (lambda n: f"INSERT INTO facts VALUES ('host', '{'x' * n}')", 64 * KIB, 64 * KIB + 1, "64 KiB"),
    (lambda n: f"INSERT INTO timeline VALUES (1, 0, {n * 365 * 86400}000000000, 'gap', NULL)", 9,
     10, "9 years"),
    (lambda n: f"{numbers(n)} INSERT INTO facts SELECT i, i FROM n", 1000, 100000, "20000 steps"),
    (lambda n: f"CREATE TABLE notes ({'x' * n})", 4000, 4096, "4096 bytes"),
    (lambda n: "PRAGMA writable_schema = ON;" + numbers(n) + """ INSERT INTO sqlite_master
     SELECT 'view', 'v' || i, 'v' || i, 0, 'CREATE VIEW v' || i || ' AS SELECT 1' FROM n""",
     1000, 100000, "20000 steps")], ids=range(7))
def test_captures(tmp_path, make, within, past, limit):
    report(capture(tmp_path, make(within))).expect(0, "Verdict")
    report(capture(tmp_path, make(past))).expect(1, limit)


FOR_EVER = "WITH n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT max(i) FROM n"
WITHOUT_SAMPLES = f"""ALTER TABLE timeline DROP samples;
    {numbers(10000)} INSERT INTO timeline SELECT i, i * 100, i * 100 + 100, NULL FROM n;"""


@pytest.mark.parametrize("script, status, text", [
    (f"DROP TABLE facts; CREATE VIEW facts (key, value) AS SELECT ({FOR_EVER}), 1", 1, "view"),
    (f"CREATE TRIGGER t AFTER INSERT ON facts BEGIN {FOR_EVER}; END", 0, "no samples"),
    (WITHOUT_SAMPLES + "ALTER TABLE timeline ADD samples AS (zeroblob(999996))", 1, "computed"),
    (WITHOUT_SAMPLES + f"ALTER TABLE timeline ADD samples DEFAULT {samples(100)}", 1,
     "larger than the file"),
    ("ALTER TABLE timeline ADD rowid", 1, "rowid"),
    ("INSERT INTO timeline VALUES (9223372036854775807, 0, 1, 'gap', NULL)", 0, "gap: 1"),
    ("INSERT INTO timeline VALUES (1, 0, 1, NULL, zeroblob(20000000))", 1, "1024 KiB")],
    ids=range(7))
def test_hostile_captures(tmp_path, script, status, text):
    report(capture(tmp_path, script), mib=16).expect(status, text)


def test_a_fifo_beside_a_capture(tmp_path):
    path = capture(tmp_path)
    os.mkfifo(path + "-journal")
    report(path).expect(1, "-journal is not a regular file")


def test_the_most_memory_that_a_report_can_take(tmp_path):
    """Every metric has a value of every sign and exponent."""
    block = b"".join(struct.pack("<II48I", 0, 1, *[top << 23] * 48) for top in range(512))
    report(capture(tmp_path, f"""{numbers(47)} INSERT INTO metrics (name) SELECT i FROM n;
        INSERT INTO timeline VALUES (1, 0, 512, NULL, x'{block.hex()}')"""), mib=210).expect(
        0, "512 samples")


def update(kind, member, value):
    return f"UPDATE records SET body = json_set(body, '$.{member}', {value}) WHERE kind = '{kind}'"


def job_file(folder, script):
    return execute(folder / "jobs.db", (ROOT / "tests/e2e/data/jobs-v1.sql").read_text() + script)


@pytest.mark.parametrize("member, value", [
    ("interval_ms", 1 << 61), ("gpus", f"json('{[0] * 100000}')")], ids=["interval", "gpus"])
def test_a_record_beyond_a_limit_is_set_aside_alone(serve, tmp_path, member, value):
    def others():
        with contextlib.closing(sqlite3.connect(path)) as db:
            return set(db.execute("SELECT kind, key FROM records WHERE key != 'running'"))

    path = job_file(tmp_path, update("running_job", member, value))
    before = others()
    engine = serve("h100", "--state-dir", tmp_path, fields=[UTIL])
    assert engine.settled().value(UTIL) is not None and peak_mib(engine) < 64
    assert f"running_job/running in {path} is damaged" in engine.log() and engine.stop() == 0
    assert others() >= before > set() and path.with_name("jobs.db.damaged").exists()


@pytest.mark.parametrize("script, cause", [
    (update("group", "name", "hex(zeroblob(9000000))"), "limit of 16 MiB"),
    (f"""{numbers(512)} INSERT INTO records SELECT 'running_job', i, '{{"gpus": []}}' FROM n""",
     "limit of 512"),
    (f"{numbers(16384)} INSERT INTO records SELECT 'x', i, '{{}}' FROM n", "limit of 16384"),
    (f"DROP TABLE records; CREATE VIEW records (kind, key, body) AS SELECT ({FOR_EVER}), 1, 1",
     "view")], ids=range(4))
def test_the_state_file(serve, tmp_path, script, cause):
    path = job_file(tmp_path, script)
    before = path.read_bytes()
    engine = serve("h100", "--state-dir", tmp_path, fields=[UTIL])
    assert engine.settled().value(UTIL) is not None and peak_mib(engine) < 64
    assert cause in engine.log() and path.read_bytes() == before
