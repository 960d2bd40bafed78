"""Checks our *_abi.h files against NVIDIA's headers, by compiling static assertions."""

import configparser
import os
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[3]
ABI = ROOT / "tests" / "abi"
HEADERS = sorted((ROOT / "src/sources/nvidia/abi").glob("*_abi.h"))
SDKS = [Path(path) for path in os.environ.get("WARPGAUGE_NVIDIA_SDKS", "").split(":") if path]


class Unchecked(Exception):
    """Something of ours has no line in names.ini."""


def name_of(names, section, ours):
    if not names.has_option(section, ours):
        raise Unchecked(f"tests/abi/names.ini has no {ours} under [{section}]")
    return names[section][ours]


def relation(theirs):
    """A name that starts with >= is one that ours may exceed; with <=, one that ours begins."""
    return (theirs[:2], theirs[2:].strip()) if theirs[:2] in (">=", "<=") else ("==", theirs)


def cuda_version(sdk):
    return int(re.search(r"#define CUDA_VERSION (\d+)", (sdk / "include/cuda.h").read_text())[1])


def is_declared(name, names, sdk):
    first = names.getint("first declared", name, fallback=0)
    return not first or cuda_version(sdk) >= first


def field_value_checks(names, sdk):
    """The field table gives NVML's ids as numbers."""
    rows = "".join(path.read_text() for path in (ROOT / "src/model/fields/rows").glob("*.inc"))
    found = re.findall(r"^\w+\((\d+),.* (?:VALUE|SENSOR|ERROR_RATE|LINK_SUM), (\d+),", rows, re.M)
    assert {field for field, _ in found} >= set(names["field values"])
    for field, number in found:
        check = f"{number} == NVML_FI_{name_of(names, 'field values', field)}"
        if not is_declared("NVML_VALUE_FIRST_RENUMBERED", names, sdk):
            check += f" || {number} >= NVML_VALUE_FIRST_RENUMBERED"
        yield check


def constant_checks(source, names, sdk):
    constants = [("", name) for name in re.findall(r"#define (\w+) ", source)]
    for enum, body in re.findall(r"enum (\w*) ?\{(.*?)\}", source, re.S):
        constants += [(enum, name) for name in re.findall(r"(\w+)[^,]*", body)]
    for enum, name in constants:
        if enum.endswith("_result") and name not in names["constants"]:
            operator, theirs = "==", name.replace("_", "_ERROR_", 1)
        else:
            operator, theirs = relation(name_of(names, "constants", name))
        if is_declared(name, names, sdk):
            yield f"(long long)({name}) {operator} (long long)({theirs})"


def members_of(body):
    """Member designators, with those of a named union after it."""
    union = re.compile(r"union \{(.*?)\} (\w+);", re.S)
    inner = [f"{name}.{member}" for text, name in union.findall(body)
             for member in members_of(text)]
    members = re.findall(r"(\w+)(?:\[\w+\])* ?[,;]", union.sub(r"\2;", body))
    return members + inner


def member_checks(names, struct, members, theirs):
    for member in members:
        if member.startswith("unused_"):
            continue
        if member == "header":
            yield f"offsetof({struct}, header) == offsetof({theirs}, structSize)"
            yield f"MEMBER_END({struct}, header) == MEMBER_END({theirs}, pPriv)"
            continue
        if names.has_option(struct, f"{member}[0]"):
            member += "[0]"
        for measure in ("offsetof", "MEMBER_SIZE", "IS_FLOATING"):
            other = name_of(names, struct, member)
            yield f"{measure}({struct}, {member}) == {measure}({theirs}, {other})"


def block_checks(names, structs, function, sdk):
    symbol, block, last = function
    text = "".join(path.read_text() for path in (sdk / "include").glob("cupti_*.h"))
    declared = re.search(rf"CUPTIAPI\s+{symbol}\s*\(\s*(\w+)\s*\*\s*\w*\s*\)", text)
    assert declared, f"{sdk} does not declare {symbol} with one parameter block"
    theirs = declared[1]
    assert last == structs[block][-1], f"{last} is not the last member of {block}"
    yield f"sizeof({symbol}(({theirs} *)nullptr)) == sizeof(int)"
    # Our layouts are those of CUDA 12; later ones add members at the end.
    yield f"MEMBER_END({block}, {last}) <= {theirs}_STRUCT_SIZE"
    yield f"CUDA_VERSION >= 13000 || MEMBER_END({block}, {last}) == {theirs}_STRUCT_SIZE"
    yield from member_checks(names, block, structs[block], theirs)


def checks(source, sdk):
    names = configparser.ConfigParser(delimiters="=")
    names.optionxform = str
    names.read(ABI / "names.ini")
    source = re.sub(r"/\*.*?\*/", "", source, flags=re.S).replace("\\\n", " ")
    structs = {name: members_of(body)
               for name, body in re.findall(r"^struct (\w+) \{(.*?)^\};", source, re.S | re.M)}
    functions = [re.split(r",\s*", text) for text in re.findall(r"\bX\((\w+,.*?)\)", source)]
    blocks = [function for function in functions
              if function[0].startswith("cupti") and function[1] in structs]
    unwrapped = "".join(re.findall(r"#define (?:CUDA_WORK|CUPTI_TRACE)_FUNCTIONS.*", source))

    yield from constant_checks(source, names, sdk)
    yield from field_value_checks(names, sdk)
    for struct in sorted(structs.keys() - {block for _, block, _ in blocks}):
        if not is_declared(struct, names, sdk):
            continue
        operator, theirs = relation(name_of(names, struct, "struct"))
        yield f"sizeof({struct}) {operator} sizeof({theirs})"
        yield from member_checks(names, struct, structs[struct], theirs)
    for function in functions:
        if function in blocks:
            yield from block_checks(names, structs, function, sdk)
        elif is_declared(function[0], names, sdk):
            ours, theirs = f"int (*)({', '.join(function[1:])})", f"decltype(&{function[0]})"
            yield f"same_signature(({ours})nullptr, ({theirs})nullptr)"
            if f"X({function[0]}," not in unwrapped:
                yield f"{len(function) - 1} <= 6 /* the registers that the shim forwards */"


def compile_checks(sdk, folder, old="", new=""):
    """Compiles a copy of our headers, in which `old` has become `new`."""
    sources = [header.read_text().replace(old, new).replace("sources/nvidia/abi/", "")
               for header in HEADERS]
    for header, source in zip(HEADERS, sources):
        (folder / header.name).write_text(source)
    lines = [f"static_assert({check}, \"{check}\");" for check in checks("".join(sources), sdk)]
    (folder / "abi.cpp").write_text("\n".join(['#include "checks.hpp"', *lines, ""]))
    command = [os.environ.get("CXX", "c++"), "-std=c++17", "-fsyntax-only", "-w", f"-I{folder}",
               f"-I{ABI}", f"-I{sdk / 'include'}", folder / "abi.cpp"]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.fixture(params=SDKS or [None], ids=str)
def sdk(request):
    if request.param is None:
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("WARPGAUGE_NVIDIA_SDKS names no folder with NVIDIA's headers")
    return request.param


def test_our_declarations_match_nvidias(sdk, tmp_path):
    result = compile_checks(sdk, tmp_path)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("old, new", [
    ("NVML_GPU_IS_LOST = 15", "NVML_GPU_IS_LOST = 14"),
    ("uint64_t total, free, used;", "uint64_t total, used, free;"),
    ("uint32_t max_samples;", "uint64_t max_samples;"),
    ("X(nvmlDeviceGetCount_v2, unsigned *)", "X(nvmlDeviceGetCount_v2, uint64_t *)"),
], ids=["constant", "offset", "size", "parameter"])
def test_a_wrong_declaration_is_caught(sdk, tmp_path, old, new):
    errors = compile_checks(sdk, tmp_path, old, new).stderr
    assert re.search(r"error: static.assert\w* failed", errors)


@pytest.mark.parametrize("old, new", [
    ("NVML_GPM_SM = 2,", "NVML_GPM_SM = 2, NVML_GPM_NOVEL = 3,"),
    ("unsigned gpu, memory;", "unsigned gpu, memory, novel;"),
    ("struct nvml_device;", "struct nvml_novel {\n    int member;\n};"),
], ids=["constant", "member", "struct"])
def test_a_declaration_without_a_check_is_caught(sdk, tmp_path, old, new):
    with pytest.raises(Unchecked, match="(?i)novel"):
        compile_checks(sdk, tmp_path, old, new)
