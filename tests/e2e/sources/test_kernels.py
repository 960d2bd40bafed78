"""The PTX that we ship: what it means, by an interpreter, and that NVIDIA's assembler takes it."""

import functools
import os
import re
import struct
import subprocess
from pathlib import Path

import pytest

from harness import BUILD, ROOT
from load_runner import PIPES, run_load
from ptx import Kernel, Memory, Undefined

MODULES = {pipe.replace("-", "_"): pipe for pipe in PIPES} | {
    "turing_fp16": "tensor-fp16", "turing_int8": "tensor-int8", "volta_fp16": "tensor-fp16"}
ALL_ONES = 2 ** 64 - 1
TABLE, TALLIES, WORDS, REPORT = (n << 40 for n in range(1, 5))
SM, SM_IDS, NO_SM = 5, 8, 2 ** 32 - 1
READS, WRITES, DESCENDS = 1, 2, 4


def text_of(module):
    return (BUILD / f"ptx/{module}.ptx").read_text()


def mutated(module, old, new):
    assert re.search(old, text_of(module))
    return re.sub(old, new, text_of(module), count=1)


@functools.cache
def problem(module, rounds):
    return run_load("problem", pipe=PIPES.index(MODULES[module]), rounds=rounds)


def wrong_lanes(module, text=None, rounds=1, warp=7, sm=SM, flipped_sm=NO_SM):
    """The lanes whose tally is not what the host expects. Few are run, unless all must be."""
    given = problem(module, rounds)
    tallies = bytearray(SM_IDS * 32 * 16)
    memory = Memory({TABLE: bytearray.fromhex(given["table"]), TALLIES: tallies})
    lanes = range(32) if MODULES[module].startswith("tensor") else [0, 29]
    Kernel(text or text_of(module)).run(
        memory, [TABLE, TALLIES, given["steps"], rounds, SM_IDS, flipped_sm],
        [32 * warp + lane for lane in lanes], sm=sm)
    wanted = {SM * 32 + lane: (given["checksums"][lane], given["checksums"][lane] ^ ALL_ONES)
              for lane in lanes}
    return [place - SM * 32 for place, found in enumerate(struct.iter_unpack("<QQ", tallies))
            if found != wanted.get(place, (0, 0))]


@pytest.mark.parametrize("module", MODULES)
def test_a_kernel_gets_the_checksums_that_the_host_expects(module):
    assert wrong_lanes(module) == []
    assert len(set(problem(module, 1)["checksums"])) == 32


@pytest.mark.parametrize("module", ["integer", "tensor_fp8", "tensor_fp64"])
def test_rounds_add_up_and_the_test_input_changes_one_thread_of_one_sm(module):
    assert wrong_lanes(module, rounds=3, warp=0, flipped_sm=SM + 1) == []
    assert wrong_lanes(module, warp=0, flipped_sm=SM) == [0]
    assert wrong_lanes(module, warp=1, flipped_sm=SM) == []


def test_an_sm_whose_id_has_no_tally_writes_nothing():
    assert wrong_lanes("tensor_fp8", sm=SM_IDS) == list(range(32))


@pytest.mark.parametrize("module", [module for module in MODULES if module.startswith("tensor")])
def test_the_host_counts_the_operations_that_the_kernel_has(module):
    shapes = re.findall(r"mma\.sync\.aligned\.m(\d+)n(\d+)k(\d+)", text_of(module))
    given = problem(module, 1)

    assert 32 * given["ops"] == given["steps"] * sum(2 * int(m) * int(n) * int(k)
                                                     for m, n, k in shapes)


@pytest.mark.parametrize("module, code, unused", [
    ("fp64", "Q", 0), ("fp32", "I", 0), ("integer", "I", 0), ("tensor_fp16", "H", 0),
    ("tensor_bf16", "H", 0), ("tensor_tf32", "I", 0x1fff), ("tensor_int8", "B", 0),
    ("tensor_fp8", "B", 0), ("tensor_fp64", "Q", 0x3)])
def test_the_operands_use_every_bit(module, code, unused):
    elements = memoryview(bytes.fromhex(problem(module, 1)["table"])).cast(code)
    ones, zeros = unused, unused

    for element in filter(None, elements):
        ones, zeros = ones | element, zeros | ~element
    assert ones == ones & zeros == 2 ** (8 * elements.itemsize) - 1


@pytest.mark.parametrize("module, old, new", [
    ("fp32", "%x, %x, %k, %c", "%x, %x, %c, %k"),
    ("fp64", r"cvt.u64.u32 %wide, %high", "cvt.u64.u32 %wide, %low"),
    ("integer", "mul.hi", "mul.lo"),
    ("tensor_fp8", "%a0_1, %a0_2, %a0_3}, {%b", "%a0_2, %a0_1, %a0_3}, {%b"),
    ("tensor_fp8", r"mma\.[^;]*;", ""),
    ("tensor_fp8", r"\+5\*512", "+4*512"),
    ("tensor_fp8", r"0x5851f42d(?=, %wide;\s*cvt[^;]*%d33_3)", "0x5851f42f"),
    ("tensor_fp8", r"not\.b64", "mov.b64"),
    ("tensor_fp8", "%sm, 32, %lane", "%sm, 16, %lane"),
    ("tensor_fp64", r"\*1024\+16", "*1024"),
    ("turing_int8", r"s8\.s8", "u8.u8"),
])
def test_a_changed_kernel_is_noticed(module, old, new):
    text = mutated(module, old, new)
    try:
        assert wrong_lanes(module, text) != []
    except Undefined as error:
        assert "might round" in str(error)


def pattern_words(pattern, first, count):
    """From the host's own code."""
    return run_load("pattern", factor=pattern[0], mask=pattern[1], first=first, count=count)


def sweep(flags, blocks, flips=(), text=None, counted=0):
    """Runs some of two blocks. Returns the words that got the new pattern, and the report."""
    first, read, write = 2 ** 34 + 2048, (0x9e3779b97f4a7c15, 0x55 << 56), (2 ** 63 + 77, 123)
    before, after = pattern_words(read, first, 4096), pattern_words(write, first, 4096)
    for word, bit in flips:
        before[word] ^= 1 << bit
    words, report = bytearray(struct.pack("<4096Q", *before)), bytearray(16 + 8 * 16)
    struct.pack_into("<Q", report, 0, counted)
    for block in blocks:
        Kernel(text or text_of("sweep")).run(
            Memory({WORDS: words, REPORT: report}), [WORDS, first, *read, *write, REPORT, flags],
            range(256), block, 2)
    count, bits, *listed = struct.unpack("<18Q", report)
    found = {index - first: word for index, word in zip(listed[::2], listed[1::2]) if index}
    assert all(before[index] == word for index, word in found.items())
    now = struct.unpack("<4096Q", words)
    assert all(word in pair for word, *pair in zip(now, before, after))
    return [i for i in range(4096) if now[i] == after[i]], (count, bits, sorted(found))


EACH_OF_A_THREADS_WORDS = [(2558 + 512 * (n // 2) + n % 2, 9 * n) for n in range(8)]


@pytest.mark.parametrize("flags, block, written", [
    (READS, 0, []), (WRITES, 0, range(2048)), (READS | WRITES, 1, range(2048, 4096)),
    (READS | WRITES | DESCENDS, 1, range(2048)), (WRITES | DESCENDS, 0, range(2048, 4096))])
def test_a_block_of_the_sweep_covers_its_words(flags, block, written):
    assert sweep(flags, [block]) == (list(written), (0, 0, []))


def test_the_sweep_reports_each_wrong_word():
    alone = [(2 * n + 512 * (n // 2) + n % 2, 9 * n) for n in range(8)]
    bits = sum(1 << 9 * n for n in range(8))

    for block, flips in enumerate([alone, EACH_OF_A_THREADS_WORDS]):
        assert sweep(READS, [block], flips) == ([], (8, bits, [word for word, _ in flips]))
    assert sweep(WRITES, [0], alone)[1] == (0, 0, [])


def test_the_sweep_counts_more_than_it_lists_up_to_a_limit():
    flips = [(word, 1) for word in range(2048)]
    written, (count, bits, listed) = sweep(READS | WRITES, [0], flips)

    assert (len(written), count, bits, len(listed)) == (2048, 2048, 2, 8)
    assert sweep(READS, [0], flips, counted=1000000)[1] == (1000000, 0, [])


@pytest.mark.parametrize("old, new", [
    (r"at\+8192", "at+4096"), ("%w0, 32", "%w0, 31"),
    ("%index, 513", "%index, 512"), (r"@%wrong red[^;]*;", "")])
def test_a_changed_sweep_is_noticed(old, new):
    text = mutated("sweep", old, new)
    flags, flips = READS | WRITES, EACH_OF_A_THREADS_WORDS
    right = sweep(flags, [1], flips)

    with pytest.raises(AssertionError):
        assert sweep(flags, [1], flips, text) == right


@pytest.fixture
def assemblers():
    """The ptxas of each SDK, oldest first."""
    folders = filter(None, os.environ.get("WARPGAUGE_NVIDIA_SDKS", "").split(":"))
    found = [Path(folder).parents[1] / "bin/ptxas" for folder in folders]
    if not found:
        pytest.skip("WARPGAUGE_NVIDIA_SDKS names no folder with NVIDIA's assembler")
    return found


@pytest.mark.parametrize("path", [BUILD / f"ptx/{module}.ptx" for module in ["sweep", *MODULES]] +
                         sorted(ROOT.glob("src/tools/selftest/*.ptx")), ids=lambda path: path.stem)
def test_a_module_assembles_for_each_chip_that_gets_it(assemblers, path, tmp_path):
    oldest = int(re.search(r"\.target sm_(\d+)", path.read_text())[1])
    newest = {"turing": 75, "volta": 70}.get(path.stem.split("_")[0], 120)

    for chip in (50, 61, 70, 75, 80, 86, 89, 90, 100, 120):
        if oldest <= chip <= newest:
            # CUDA 13 dropped the chips before Turing.
            done = subprocess.run([assemblers[-1 if chip >= 75 else 0], "-v", "-arch", f"sm_{chip}",
                                   path, "-o", tmp_path / "cubin"], capture_output=True, text=True)
            assert done.returncode == 0, done.stderr
            assert set(re.findall(r"(\d+) bytes spill", done.stderr)) == {"0"}, (chip, done.stderr)
