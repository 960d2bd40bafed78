"""An interpreter for the PTX instructions that our kernels use. It runs one warp at a time.

It shares no code with the product or the simulator. It refuses what a GPU would leave undefined:
a register that was never set, an access that is misaligned or out of bounds, and a tensor sum that
would need rounding.
"""

import functools
import math
import operator
import re
import struct
from fractions import Fraction

LANES = range(32)


class Undefined(Exception):
    pass


class Memory:
    def __init__(self, regions):
        self.regions = regions  # address: bytearray

    def at(self, address, size):
        for start, data in self.regions.items():
            if start <= address <= start + len(data) - size and address % size == 0:
                return memoryview(data)[address - start:address - start + size]
        raise Undefined(f"{size} bytes at {address:#x}")


def as_float(bits, size):
    code = {16: "<e", 32: "<f", 64: "<d"}[size]
    return struct.unpack(code, bits.to_bytes(size // 8, "little"))[0]


def as_bits(value, size):
    return int.from_bytes(struct.pack({32: "<f", 64: "<d"}[size], value), "little")


def fused_multiply_add(size, *operands):
    a, b, c = (Fraction(as_float(bits, size)) for bits in operands)
    exact = a * b + c
    if size == 32:  # by way of a double, it would be rounded twice
        unit = Fraction(2) ** (math.frexp(exact)[1] - 24)
        exact = round(exact / unit) * unit
    return as_bits(float(exact), size)


def signed(bits, size):
    return bits - (bits >> (size - 1) << size)


def e4m3(bits):
    exponent, fraction = bits >> 3 & 15, bits & 7
    if bits & 127 == 127:
        return math.nan
    size = (8 + fraction) * 2.0 ** (exponent - 10) if exponent else fraction * 2.0 ** -9
    return -size if bits & 128 else size


# Each type's size, its value, and the bits that a tensor core surely keeps of a sum of products.
TYPES = {
    "f16": (16, lambda bits: as_float(bits, 16), 23),
    "bf16": (16, lambda bits: as_float(bits << 16, 32), 23),
    "tf32": (32, lambda bits: as_float(bits >> 13 << 13, 32), 23),
    "e4m3": (8, e4m3, 13),
    "s8": (8, lambda bits: float(signed(bits, 8)), 31),
    "u8": (8, float, 31),
    "f64": (64, lambda bits: as_float(bits, 64), 53),
    "f32": (32, lambda bits: as_float(bits, 32), None),
    "s32": (32, lambda bits: float(signed(bits, 32)), None),
}


def exact_sum(start, row, column, kept_bits):
    terms = [start, *map(operator.mul, row, column)]
    if not all(map(float.is_integer, terms)) or sum(map(abs, terms)) >= 2 ** kept_bits:
        raise Undefined("a tensor core might round this sum")
    return sum(terms, 0.0)


@functools.lru_cache(maxsize=64)
def operand_rows(registers, kind, row_count, depth):
    """An operand of mma as rows that run along k. The layouts agree with CUTLASS's."""
    size, value, _ = TYPES[kind]
    packed = max(32 // size, 1)
    rows = [[None] * depth for _ in range(row_count)]
    for number, register in enumerate(registers):
        across, down = divmod(number, row_count // 8)
        for lane, bits in enumerate(register):
            for i in range(packed):
                k = (4 * across + lane % 4) * packed + i
                rows[8 * down + lane // 4][k] = value(bits >> i * size & (1 << size) - 1)
    return rows


@functools.cache
def mma(shape, sum_kind, kind, a, b, c):
    m, n, depth = map(int, re.findall(r"\d+", shape))
    rows, columns = operand_rows(a, kind, m, depth), operand_rows(b, kind, n, depth)
    size, value, _ = TYPES[sum_kind]

    def result(i, lane):
        total = exact_sum(value(c[i][lane]), rows[i // 2 * 8 + lane // 4],
                          columns[lane % 4 * 2 + i % 2], TYPES[kind][2])
        return int(total) % 2 ** 32 if sum_kind == "s32" else as_bits(total, size)
    return [[result(i, lane) for lane in LANES] for i in range(len(c))]


@functools.cache
def wmma(rows, columns, sums):
    return tuple(tuple(exact_sum(start, row, column, 23) for start, column in zip(starts, columns))
                 for starts, row in zip(sums, rows))


OPERATIONS = {
    "mov": lambda a: a, "cvt": lambda a: a, "not": operator.invert, "and": operator.and_,
    "or": operator.or_, "xor": operator.xor, "add": operator.add, "sub": operator.sub,
    "shl": operator.lshift, "shr": operator.rshift, "mul.lo": operator.mul,
    "mul.hi": lambda a, b: a * b >> 32, "mad.lo": lambda a, b, c: a * b + c,
    "mad.wide": lambda a, b, c: a * b + c, "selp": lambda a, b, choice: a if choice else b,
    "max": max, "setp.eq": operator.eq, "setp.ne": operator.ne, "setp.lt": operator.lt,
    "setp.ge": operator.ge, "setp.eq.and": lambda a, b, also: a == b and also,
}


class Kernel:
    def __init__(self, text):
        head, body = re.fullmatch(r"(.*?)\{(.*)\}\s*", text, re.S).groups()
        self.parameters = re.findall(r"\.param \.u(\d+) (\w+)", head)
        self.shared = re.findall(r"\.shared .*? (\w+)\[(\d+)\]", body)
        self.labels, self.code = {}, []
        for statement in body.split(";")[:-1]:
            label, guard, name, rest = re.fullmatch(r"\s*(?:(\w+):\s*)?(?:@(\S+)\s+)?(\S+)(.*)",
                                                    statement, re.S).groups()
            self.labels[label] = len(self.code)
            if not name.startswith("."):
                operands = [re.findall(r"[^{}\[\],\s]+", operand)
                            for operand in re.findall(r"\{.*?\}|[^,\s][^,]*", rest, re.S)]
                self.code.append((guard, name.split("."), operands))

    def run(self, memory, arguments, threads, block=0, blocks=1, sm=0):
        """`threads` are a warp's, or if the kernel has no tensor instruction, any at all."""
        warp = Warp(memory, len(threads))
        constants = {"%ctaid.x": block, "%nctaid.x": blocks, "%smid": sm}
        for (size, name), value in zip(self.parameters, arguments, strict=True):
            constants[name] = value % 2 ** int(size)
        for name, size in self.shared:
            constants[name] = 0
            warp.shared.regions[0] = bytearray(int(size))
        warp.registers = {name: [value] * len(threads) for name, value in constants.items()}
        warp.registers["%tid.x"] = list(threads)
        waiting = {0: list(range(len(threads)))}  # lanes, by their next instruction
        while waiting:
            place = min(waiting)
            lanes = waiting.pop(place)
            guard, name, operands = self.code[place]
            active = [lane for lane in lanes if warp.read(guard, lane)] if guard else lanes
            if name[0] in ("bra", "ret"):
                lanes = [lane for lane in lanes if lane not in active]
                if active and name[0] == "bra":
                    waiting.setdefault(self.labels[operands[0][0]], []).extend(active)
            else:
                warp.execute(name, operands, active)
            if lanes:
                waiting.setdefault(place + 1, []).extend(lanes)


@functools.cache
def constant(text):
    return math.prod(int(factor, 0) for factor in text.split("*"))


class Warp:
    def __init__(self, memory, width):
        self.memory, self.shared, self.width, self.registers = memory, Memory({}), width, {}

    def read(self, operand, lane):
        if operand[0].isdigit():
            return constant(operand)
        if operand not in self.registers or self.registers[operand][lane] is None:
            raise Undefined(f"{operand} was never set")
        return self.registers[operand][lane]

    def write(self, register, lane, value):
        self.registers.setdefault(register, [None] * self.width)[lane] = value

    def address(self, operand, lane):
        return sum(self.read(term, lane) for term in operand[0].split("+"))

    def execute(self, name, operands, lanes):
        if "sync" in name:
            assert sorted(lanes) == list(LANES)
            if name[0] != "bar":
                getattr(self, name[0])(name, *operands)
            return
        size = int(name[-1][1:])
        on_memory = name[0] in ("ld", "st", "red", "atom") and "param" not in name
        for lane in lanes:
            (self.access if on_memory else self.compute)(name, size, operands, lane)

    def compute(self, name, size, operands, lane):
        targets, *sources = operands
        values = [self.read(source, lane) for source, in sources]
        key = "mov" if name[0] in ("ld", "cvt") else ".".join(name[:-1])
        if key == "fma.rn":
            value = fused_multiply_add(size, *values)
        else:
            assert name[-1][0] in "ub", name
            wide = name[0] == "cvt" or "wide" in name
            value = OPERATIONS[key](*values) % 2 ** (64 if wide else size)
        if len(targets) == 2:
            self.write(targets[1], lane, value >> 32)
            value %= 2 ** 32
        self.write(targets[0], lane, value)

    def access(self, name, size, operands, lane):
        memory = self.shared if "shared" in name else self.memory
        count = 4 if "v4" in name else 2 if "v2" in name else 1
        address = self.address(operands[name[0] in ("ld", "atom")], lane)
        words = memory.at(address, count * size // 8).cast("I" if size == 32 else "Q")
        before = words.tolist()
        if name[0] == "st":
            for i, source in zip(range(count), operands[1], strict=True):
                words[i] = self.read(source, lane)
        elif name[0] != "ld":
            words[0] = OPERATIONS[name[2]](words[0], self.read(operands[-1][0], lane)) % 2 ** size
        if name[0] in ("ld", "atom"):
            for target, value in zip(operands[0], before, strict=True):
                self.write(target, lane, value)

    def mma(self, name, targets, *sources):
        shape, a_order, b_order, sum_kind, kind, b_kind, c_kind = name[3:]
        assert (a_order, b_order, b_kind, c_kind) == ("row", "col", kind, sum_kind)
        a, b, c = (tuple(tuple(self.registers[register]) for register in source)
                   for source in sources)
        for target, lanes in zip(targets, mma(shape, sum_kind, kind, a, b, c), strict=True):
            self.registers[target] = list(lanes)

    def wmma(self, name, *operands):
        """PTX does not say how wmma's registers hold a tile, so here they hold it as one value."""
        def lines(address, stride, element_bytes):
            assert {self.address(address, lane) for lane in LANES} == {self.address(address, 0)}
            return [self.shared.at(self.address(address, 0) + i * int(stride[0]) * element_bytes,
                                   16 * element_bytes) for i in range(16)]

        assert "m16n16k16" in name
        if name[1] == "mma":
            assert name[4:6] == ["row", "col"]
            tile = wmma(*(self.registers[tuple(operand)] for operand in operands[1:]))
            self.registers[tuple(operands[0])] = tile
            return
        assert name[5] == ("col" if name[2] == "b" else "row")
        layout = struct.Struct("<16e" if name[-1] == "f16" else "<16f")
        if name[1] == "load":
            self.registers[tuple(operands[0])] = tuple(
                layout.unpack(line) for line in lines(*operands[1:], layout.size // 16))
        else:
            for line, values in zip(lines(operands[0], operands[2], layout.size // 16),
                                    self.registers[tuple(operands[1])]):
                line[:] = layout.pack(*values)
