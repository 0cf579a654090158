"""Keeps operators' ids, and so their state, when nodes are added to a stream graph.

An operator without a uid gets its id from its place in the graph, which any added node can shift.
`setUidHash` helps only one way: it restores old state, but saves under the new id. An operator
with a uid gets that uid's MurmurHash3, which can be run backwards. So each operator is given a uid
whose hash is the id that it had.
"""

import contextlib
import itertools
import struct
from collections.abc import Iterator
from typing import Any

from flink_lineage.flink.graph.stream_graph import operator_ids
from flink_lineage.flink.jvm.java import Java, declared_field

_MASK = 2**64 - 1
_C1, _C2 = 0x87C37B91114253D5, 0x4CF5AD432745937F
_ADD1, _ADD2 = 0x52DCE729, 0x38495AB5
_PREFIX = b"lineage:"
_UID_BYTES = 32
_NOT_ASCII = 0x8080808080808080
_TRIES = 2**15


@contextlib.contextmanager
def keeping_ids(j_graph: Java) -> Iterator[None]:
    """The nodes that can be reached from a source now have the same ids after the block."""
    before = operator_ids(j_graph)
    try:
        yield
    finally:
        if not before.items() <= operator_ids(j_graph).items():
            for node_id, operator_id in before.items():
                j_node = j_graph.getStreamNode(node_id)
                if j_node.getTransformationUID() is None:
                    field = declared_field(j_node.getClass(), "transformationUID")
                    field.set(j_node, uid_with_hash(operator_id))


def uid_with_hash(operator_id: str) -> str:
    """Two blocks of 16 bytes: the first is tried out, until the second that it needs is ASCII."""
    import numpy

    h1, h2 = _before_finalizing(*struct.unpack("<QQ", bytes.fromhex(operator_id)))
    first_h1 = _after_word(0, _mixed(int.from_bytes(_PREFIX, "little"), _C1, 31, _C2), 27, 0, _ADD1)
    for start in itertools.count(step=_TRIES):
        numbers = numpy.arange(start, start + _TRIES, dtype=numpy.uint64)
        letters: Any = sum(((numbers >> 4 * n & 15) + ord("a")) << 8 * n for n in range(8))
        first_h2 = _after_word(0, _mixed(letters, _C2, 33, _C1), 31, first_h1, _ADD2)
        k1 = _unmixed(_word_for(h1, first_h1, 27, first_h2, _ADD1), _C1, 31, _C2)
        k2 = _unmixed(_word_for(h2, first_h2, 31, h1, _ADD2), _C2, 33, _C1)
        for found in numpy.flatnonzero((k1 | k2) & _NOT_ASCII == 0):
            return (_PREFIX + struct.pack("<QQQ", letters[found], k1[found], k2[found])).decode()
    raise AssertionError  # count() has no end


# These take Python's integers and NumPy's arrays alike.


def _rotated(word: Any, bits: int) -> Any:
    return (word << bits | word >> 64 - bits) & _MASK


def _divided(word: Any, factor: int) -> Any:
    return word * pow(factor, -1, 2**64) & _MASK


def _mixed(word: Any, first: int, bits: int, second: int) -> Any:
    return _rotated(word * first & _MASK, bits) * second & _MASK


def _unmixed(word: Any, first: int, bits: int, second: int) -> Any:
    return _divided(_rotated(_divided(word, second), 64 - bits), first)


def _after_word(state: Any, mixed: Any, bits: int, other: Any, constant: int) -> Any:
    return ((_rotated(state ^ mixed, bits) + other) * 5 + constant) & _MASK


def _word_for(wanted: int, state: Any, bits: int, other: Any, constant: int) -> Any:
    """The `mixed` for which `_after_word` gives `wanted`."""
    return _rotated((_divided(wanted - constant, 5) - other) & _MASK, 64 - bits) ^ state


def _before_finalizing(h1: int, h2: int) -> tuple[int, int]:
    def subtracted(h1: int, h2: int) -> tuple[int, int]:
        return (2 * h1 - h2) & _MASK, (h2 - h1) & _MASK

    def unscrambled(word: int) -> int:
        for factor in 0xC4CEB9FE1A85EC53, 0xFF51AFD7ED558CCD:
            word = _divided(word ^ word >> 33, factor)
        return word ^ word >> 33

    h1, h2 = subtracted(*map(unscrambled, subtracted(h1, h2)))
    return h1 ^ _UID_BYTES, h2 ^ _UID_BYTES
