"""Machine code for one feature, built with llvmlite, the compiler under numba.

With a geometry's taps and a coder's tree as constants, patterns stay in vector registers and the
look-ups of a cascade fuse into one loop. A kernel compiles in tens of milliseconds.
"""

import ctypes
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, reduce
from itertools import groupby

import numpy as np
from llvmlite import binding, ir

from lqpkit.geometry import Geometry, Tap
from lqpkit.quantizer import Test
from lqpkit.tree import Tree

VECTOR = 16  # pixels at a time; a row must have at least this many patterns to read
UNROLL = 8  # look-ups at a time
BANKS = 4  # neighbours count into separate banks, so that a run of one code does not serialise

Kernel = Callable[..., None]

_WORD = ir.IntType(64)
_SIGNATURE = ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * 8)
_compiling = threading.Lock()
_context = binding.create_context()
_engines: dict["Recipe", binding.ExecutionEngine] = {}  # each owns the code of its kernel


@dataclass(frozen=True)
class Recipe:
    """Everything that a kernel depends on.

    The kernel takes (pixels, row_bytes, rows, columns, indices, tables, out, half_bytes), where
    `pixels` is the top left of the first window. For each half and group it writes a plane of
    `indices`, max(columns, VECTOR) wide. With a tree, a plane is one row that is used again, and
    the codes go to `out`, either as rows or as counts of shape (words, BANKS). `tables` lists the
    address of each table, half by half.
    """

    geometry: Geometry
    pixel_bits: int
    radix: int
    halves: tuple[tuple[tuple[Test, int], ...], ...]  # each test with its limit
    groups: tuple[tuple[int, ...], ...]  # the digits of each index, least significant first
    tree: Tree = ()  # its leaves are the groups
    count: bool = False

    @property
    def index_type(self) -> np.dtype:
        return np.min_scalar_type(max(self.radix ** len(group) for group in self.groups) - 1)


def word_type(words: int) -> np.dtype:
    return np.min_scalar_type(words - 1)


def compile_kernel(recipe: Recipe) -> Kernel:
    """A function of eight integers, which releases the GIL and checks no bounds."""
    with _compiling:
        if (engine := _engines.get(recipe)) is None:
            source = str(_Emitter(recipe).module)
            module = binding.parse_assembly(source, _context)
            module.triple = binding.get_process_triple()
            engine = _engines[recipe] = binding.create_mcjit_compiler(module, _host_machine())
            engine.finalize_object()
        return _SIGNATURE(engine.get_function_address("kernel"))


def _host_machine() -> binding.TargetMachine:
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    return binding.Target.from_triple(binding.get_process_triple()).create_target_machine(
        cpu=binding.get_host_cpu_name(),
        features=binding.get_host_cpu_features().flatten(),
        jit=True,
    )


def _integer(dtype: np.dtype) -> ir.IntType:
    return ir.IntType(8 * dtype.itemsize)


@cache
def _splat(vector: ir.VectorType, value: int) -> ir.Constant:
    return ir.Constant(vector, [value] * VECTOR)


class _Emitter:
    def __init__(self, recipe: Recipe) -> None:
        self.recipe, self.module = recipe, ir.Module()
        function = ir.Function(self.module, ir.FunctionType(ir.VoidType(), [_WORD] * 8), "kernel")
        self.code = code = ir.IRBuilder(function.append_basic_block())
        pixels, row_bytes, rows, self.columns, indices, tables, out, half_bytes = function.args
        self.pixel = ir.IntType(8 if recipe.pixel_bits == 8 else 16)
        self.index = _integer(recipe.index_type)
        self.sums = ir.VectorType(ir.IntType(self._sum_bits()), VECTOR)
        self.loaded: dict[tuple[int, int], ir.Value] = {}
        self.margins = recipe.geometry.margins
        halves = range(len(recipe.halves))
        self.outs = [code.add(out, code.mul(half_bytes, _WORD(half))) for half in halves]
        self.tables = [
            code.load(self.element(tables, _WORD, _WORD(table)))
            for table in range(len(halves) * len(recipe.tree))
        ]
        span = code.select(
            code.icmp_signed("<", self.columns, _WORD(VECTOR)), _WORD(VECTOR), self.columns
        )
        index_row = code.mul(span, _WORD(self.index.width // 8))
        plane = index_row if recipe.tree else code.mul(index_row, rows)
        with self.loop(_WORD(0), rows) as y:
            first = indices if recipe.tree else code.add(indices, code.mul(y, index_row))
            self.planes = [
                code.add(first, code.mul(plane, _WORD(number)))
                for number in range(len(halves) * len(recipe.groups))
            ]
            self.lines = [
                code.add(pixels, code.mul(code.add(y, _WORD(line)), row_bytes))
                for line in range(recipe.geometry.window[0])
            ]
            self.compare_row(span)
            if recipe.tree:
                self.code_row(y)
        code.ret_void()

    def _sum_bits(self) -> int:
        sums = [t for digit in self.recipe.geometry.digits for t in (digit.sample, digit.reference)]
        peak = max(sum(tap.weight for tap in taps) for taps in sums) << self.recipe.pixel_bits
        peak += max(limit for tests in self.recipe.halves for _, limit in tests) + 1
        return next(bits for bits in (16, 32, 64) if peak < 1 << bits - 1)

    @contextmanager
    def loop(self, start: ir.Value, stop: ir.Value, step: int = 1) -> Iterator[ir.Value]:
        code = self.code
        before, body, after = code.block, code.append_basic_block(), code.append_basic_block()
        code.cbranch(code.icmp_signed("<", start, stop), body, after)
        code.position_at_end(body)
        counter = code.phi(_WORD)
        counter.add_incoming(start, before)
        yield counter
        following = code.add(counter, _WORD(step))
        counter.add_incoming(following, code.block)
        code.cbranch(code.icmp_signed("<", following, stop), body, after)
        code.position_at_end(after)

    def element(self, base: ir.Value, kind: ir.Type, index: ir.Value) -> ir.Value:
        return self.code.gep(self.code.inttoptr(base, kind.as_pointer()), [index])

    def vector(self, base: ir.Value, kind: ir.Type, index: ir.Value) -> ir.Value:
        vector = ir.VectorType(kind, VECTOR)
        return self.code.bitcast(self.element(base, kind, index), vector.as_pointer())

    def resize(self, value: ir.Value, element: ir.IntType) -> ir.Value:
        if value.type.element == element:
            return value
        cast = self.code.zext if element.width > value.type.element.width else self.code.trunc
        return cast(value, ir.VectorType(element, VECTOR))

    def compare_row(self, span: ir.Value) -> None:
        """Write the indices of one row. Its last vector overlaps the one before."""
        code, groups = self.code, self.recipe.groups
        last = code.sub(span, _WORD(VECTOR))
        with self.loop(_WORD(0), span, VECTOR) as step:
            x = code.select(code.icmp_signed("<", step, last), step, last)
            for number, group in enumerate(groups):
                for half, index in enumerate(self.group_indices(group, x)):
                    plane = self.planes[half * len(groups) + number]
                    code.store(index, self.vector(plane, self.index, x), align=1)

    def group_indices(self, group: tuple[int, ...], x: ir.Value) -> list[ir.Value]:
        """Each half's index. Runs of digits gather at the width of the sums, then widen."""
        code, radix = self.code, self.recipe.radix
        run = max(n for n in range(1, 65) if radix**n <= 1 << self.sums.element.width)
        wide = ir.VectorType(self.index, VECTOR)
        indices = [_splat(wide, 0)] * len(self.recipe.halves)
        for start in range(0, len(group), run):
            parts = [_splat(self.sums, 0)] * len(indices)
            for digit in reversed(group[start : start + run]):
                parts = [
                    code.add(code.mul(part, _splat(self.sums, radix)), value)
                    for part, value in zip(parts, self.digit_values(digit, x), strict=True)
                ]
            indices = [
                code.add(index, code.mul(self.resize(part, self.index), _splat(wide, radix**start)))
                for index, part in zip(indices, parts, strict=True)
            ]
        return indices

    def digit_values(self, number: int, x: ir.Value) -> Iterator[ir.Value]:
        code, digit = self.code, self.recipe.geometry.digits[number]
        sample, reference = self.weigh(digit.sample, x), self.weigh(digit.reference, x)
        for tests in self.recipe.halves:
            value = _splat(self.sums, 0)
            for test, limit in tests:
                bound = code.add(reference, _splat(self.sums, test.sign * limit))
                passes = code.icmp_signed(">" if test.sign > 0 else "<", sample, bound)
                value = code.select(passes, _splat(self.sums, test.digit), value)
            yield value

    def weigh(self, taps: tuple[Tap, ...], x: ir.Value) -> ir.Value:
        code = self.code

        def load(tap: Tap) -> ir.Value:
            if tap[:2] not in self.loaded:
                line = self.lines[tap.y + self.margins.top]
                at = self.vector(line, self.pixel, code.add(x, _WORD(tap.x + self.margins.left)))
                self.loaded[tap[:2]] = self.resize(code.load(at, align=1), self.sums.element)
            return self.loaded[tap[:2]]

        alike = groupby(sorted(taps, key=lambda tap: tap.weight), lambda tap: tap.weight)
        terms = (
            code.mul(reduce(code.add, map(load, same)), _splat(self.sums, weight))
            for weight, same in alike
        )
        return reduce(code.add, terms)

    def code_row(self, y: ir.Value) -> None:
        code = self.code
        row = code.mul(y, self.columns)
        unrolled = code.and_(self.columns, _WORD(-UNROLL))
        for half in range(len(self.recipe.halves)):
            for start, stop, step in (_WORD(0), unrolled, UNROLL), (unrolled, self.columns, 1):
                with self.loop(start, stop, step) as first:
                    xs = [code.add(first, _WORD(k)) for k in range(step)]
                    # All look-ups come first: a load may wait for an earlier store's address.
                    words = [self.look_up(half, x) for x in xs]
                    for k, (x, word) in enumerate(zip(xs, words, strict=True)):
                        self.put(word, self.outs[half], code.add(row, x), k % BANKS)

    def look_up(self, half: int, x: ir.Value) -> ir.Value:
        code, tree = self.code, self.recipe.tree
        leaves = iter(self.planes[half * len(self.recipe.groups) :])
        words: list[ir.Value] = []
        for number, node in enumerate(tree):
            if node.children:
                low, high = (code.zext(words[child], _WORD) for child in node.children)
                index = code.add(low, code.mul(high, _WORD(node.radices[0])))
            else:
                index = code.zext(code.load(self.element(next(leaves), self.index, x)), _WORD)
            table = self.tables[half * len(tree) + number]
            words.append(code.load(self.element(table, _integer(word_type(node.words)), index)))
        return words[-1]

    def put(self, word: ir.Value, out: ir.Value, position: ir.Value, bank: int) -> None:
        code = self.code
        if self.recipe.count:
            slot = code.add(code.mul(code.zext(word, _WORD), _WORD(BANKS)), _WORD(bank))
            counter = self.element(out, _WORD, slot)
            code.store(code.add(code.load(counter), _WORD(1)), counter)
        else:
            code.store(word, self.element(out, word.type, position))
