"""The inner loops of the neighbour search and the sieve, in explicit vectors.

LLVM's own vectoriser neither keeps a tile of sums in registers nor turns comparisons into bit
masks. These vectors are generic, so it lowers them to whatever the machine has. The disk cache of
`search` and `sieve` does not see edits made here: touch those files too.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

# A tile is TILE rows against TOGETHER queries: eight 512-bit sums, enough to hide their latency.
TILE = 32
TOGETHER = 4
# Queries that meet a box at once.
BOX_LANES = 16
# Values that are compared into one integer's bits.
WORD = 64

_INDEX = ir.IntType(64)


class _Vectors:
    """Emits operations on vectors of one width and type."""

    def __init__(self, context: Any, builder: Any, element: Any, width: int) -> None:
        self.context, self.builder = context, builder
        self.type = ir.VectorType(element, width)
        self.zero = ir.Constant(self.type, None)

    def address(self, array: tuple[Any, Any], *indices: Any) -> Any:
        kind, value = array
        made = self.context.make_array(kind)(self.context, self.builder, value)
        at = [_INDEX(index) if isinstance(index, int) else index for index in indices]
        return cgutils.get_item_pointer(self.context, self.builder, kind, made, at)

    def load(self, array: tuple[Any, Any], *indices: Any) -> Any:
        pointer = self.builder.bitcast(self.address(array, *indices), self.type.as_pointer())
        return self.builder.load(pointer, align=4)

    def repeat(self, scalar: Any) -> Any:
        first = self.builder.insert_element(self.zero, scalar, _INDEX(0))
        lanes = ir.Constant(ir.VectorType(ir.IntType(32), self.type.count), None)
        return self.builder.shuffle_vector(first, first, lanes)

    def broadcast(self, array: tuple[Any, Any], *indices: Any) -> Any:
        return self.repeat(self.builder.load(self.address(array, *indices)))

    def larger(self, first: Any, second: Any) -> Any:
        """The larger, or `second` where `first` is NaN."""
        return self.builder.select(self.builder.fcmp_ordered(">", first, second), first, second)

    def bits(self, truths: Any) -> Any:
        return self.builder.zext(self.builder.bitcast(truths, ir.IntType(self.type.count)), _INDEX)

    def sums(self, count: int, columns: Any, add: Callable[[Any, list[Any]], list[Any]]) -> Any:
        """`count` running sums, which `add(column, sums)` advances over the columns."""
        slots = [cgutils.alloca_once_value(self.builder, self.zero) for _ in range(count)]
        with cgutils.for_range(self.builder, columns) as loop:
            totals = add(loop.index, [self.builder.load(slot) for slot in slots])
            for slot, total in zip(slots, totals, strict=True):
                self.builder.store(total, slot)
        return [self.builder.load(slot) for slot in slots]


def _box_test(*, farthest: bool) -> Any:
    """Bits for the BOX_LANES queries from `lane` on whose distance to a node's box is in bound.

    A distance equal to the bound passes if `start` is before the query's `worst` position. The
    arithmetic is that of a row's distance, step for step, and rounding is monotonic, so no row in
    the box can be nearer than its nearest corner or farther than its farthest.
    """

    def typed(_, columns, lane, boxes, node, bound, worst, start, width):  # type: ignore[no-untyped-def]
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            columns, _, boxes, _, bound, worst, _, _ = zip(signature.args, values, strict=True)
            _, lane, _, node, _, _, start, width = values
            vectors = _Vectors(context, builder, ir.DoubleType(), BOX_LANES)

            def add(column: Any, sums: list[Any]) -> list[Any]:
                query = vectors.load(columns, column, lane)
                low, high = (vectors.broadcast(boxes, node, end, column) for end in (0, 1))
                if farthest:
                    low, high = high, low
                gap = vectors.larger(builder.fsub(low, query), builder.fsub(query, high))
                gap = vectors.larger(gap, vectors.zero)
                return [builder.fadd(sums[0], builder.fmul(gap, gap))]

            (total,) = vectors.sums(1, width, add)
            limit = vectors.load(bound, lane)
            earlier = builder.fcmp_ordered("<", vectors.repeat(start), vectors.load(worst, lane))
            tied = builder.and_(builder.fcmp_ordered("==", total, limit), earlier)
            return vectors.bits(builder.or_(builder.fcmp_ordered("<", total, limit), tied))

        whole = types.int64
        return whole(columns, whole, boxes, whole, bound, worst, types.float64, whole), emit

    return intrinsic(typed)


def _tile_test(*, missing: bool) -> Any:
    """Compare a tile's rows with the TOGETHER queries listed in `active` from `at` on.

    Sets `hits[side, at + i]` to the bits of the rows within `limits[side]` of each, in float32.
    """

    def typed(_, tiles, tile, singles, active, at, limits, hits, sides, width):  # type: ignore[no-untyped-def]
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            tiles, _, singles, active, _, limits, hits, _, _ = zip(
                signature.args, values, strict=True
            )
            _, tile, _, _, at, _, _, sides, width = values
            vectors = _Vectors(context, builder, ir.FloatType(), TILE)
            places = [builder.add(at, _INDEX(offset)) for offset in range(TOGETHER)]
            lanes = [builder.load(vectors.address(active, place)) for place in places]

            def term(rows: Any, query: Any) -> Any:
                gap = builder.fsub(rows, query)
                if missing:
                    gap = builder.select(
                        builder.fcmp_ordered("ord", query, query), gap, vectors.zero
                    )
                return builder.fmul(gap, gap, flags=["contract"])

            def add(column: Any, sums: list[Any]) -> list[Any]:
                rows = vectors.load(tiles, tile, column, 0)
                terms = [term(rows, vectors.broadcast(singles, lane, column)) for lane in lanes]
                return [
                    builder.fadd(total, each, flags=["contract"])
                    for total, each in zip(sums, terms, strict=True)
                ]

            totals = vectors.sums(TOGETHER, width, add)
            with cgutils.for_range(builder, sides) as side:
                for total, lane, place in zip(totals, lanes, places, strict=True):
                    limit = vectors.broadcast(limits, side.index, lane)
                    within = vectors.bits(builder.fcmp_ordered("<=", total, limit))
                    builder.store(within, vectors.address(hits, side.index, place))
            return context.get_dummy_value()

        whole = types.int64
        return types.void(tiles, whole, singles, active, whole, limits, hits, whole, whole), emit

    return intrinsic(typed)


def _comparison(operator: str) -> Any:
    """Bits for the WORD values from `at` on that compare so with a limit."""

    def typed(_, values, at, limit):  # type: ignore[no-untyped-def]
        def emit(context: Any, builder: Any, signature: Any, given: Any) -> Any:
            vectors = _Vectors(context, builder, ir.DoubleType(), WORD)
            loaded = vectors.load((signature.args[0], given[0]), given[1])
            truths = builder.fcmp_ordered(operator, loaded, vectors.repeat(given[2]))
            return builder.bitcast(truths, _INDEX)

        return types.int64(values, types.int64, types.float64), emit

    return intrinsic(typed)


@intrinsic
def prefetch(_, values, at):  # type: ignore[no-untyped-def]
    """Ask for a value ahead of its use. Past the end of the array, nothing happens."""

    def emit(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        vectors, word = _Vectors(context, builder, ir.DoubleType(), 1), ir.IntType(32)
        address = builder.bitcast(
            vectors.address((signature.args[0], given[0]), given[1]), cgutils.voidptr_t
        )
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, word(0), word(3), word(1)])
        return context.get_dummy_value()

    return types.void(values, types.int64), emit


def _bit_count(name: str) -> Any:
    def typed(_, bits):  # type: ignore[no-untyped-def]
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            flags = [cgutils.false_bit] if name == "cttz" else []
            return getattr(builder, name)(values[0], *flags)

        return types.int64(types.int64), emit

    return intrinsic(typed)


box_near = _box_test(farthest=False)
box_inside = _box_test(farthest=True)
tile_near = _tile_test(missing=False)
tile_near_missing = _tile_test(missing=True)
bits_under = _comparison("<")
bits_over = _comparison(">")
lowest_bit = _bit_count("cttz")
bit_count = _bit_count("ctpop")
