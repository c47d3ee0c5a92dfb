"""The solver's transposition table: bounds on the values of positions.

Threads share it with no lock. An entry's bounds lie in one word together with 40 bits of its
position's hash, so even an entry that another thread has half written is not misread.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stackers_env.kernels.bits import Bits, hash_pair
from stackers_env.kernels.jit import as_int, kernel
from stackers_env.kernels.lanes import aligned_zeros, prefetch

ENTRY_BYTES = 16
_WAYS = 4  # entries that a position may take, which together fill a cache line
_BUCKET = np.dtype([("halves", "u8", _WAYS), ("words", "u8", _WAYS)])

# A word, from its top: the hash (40 bits), the age (14), the discs (6), and two bounds (2 each).
_HASH = Bits(2**64 - 2**24)
_AGE = Bits(2**24 - 2**10)
_AGE_STEP = 2**10
_NO_BOUNDS = 0b10_00  # the highest value and the lowest, each plus 1


class Table(NamedTuple):
    buckets: NDArray[np.void]
    age: NDArray[np.uint64]  # [1]: entries of any other count as empty


class Key(NamedTuple):
    """The hash can be undone given `half`, so the two together name one position."""

    hashed: Bits
    half: Bits


def new_table(entries: int) -> Table:
    buckets = aligned_zeros((max(1, entries // _WAYS),), _BUCKET)
    return Table(buckets, np.full(1, _AGE_STEP, Bits))


def forget(table: Table) -> None:
    table.age[0] += _AGE_STEP
    if table.age[0] > _AGE:
        table.buckets[:], table.age[0] = 0, _AGE_STEP


@kernel
def _bucket(table: Table, key: Key) -> Bits:
    return key.hashed & Bits(len(table.buckets) - 1)


@kernel
def key_of(table: Table, first: Bits, second: Bits, salt: Bits) -> Key:
    """Also starts to fetch the key's entries from memory."""
    key = Key(hash_pair(second, first) ^ salt, second)
    prefetch(table.buckets, _bucket(table, key))
    return key


@kernel
def _find(table: Table, key: Key) -> tuple[int, int]:
    """The way that holds the key, or -1, and its packed bounds."""
    bucket, tag = table.buckets[_bucket(table, key)], key.hashed & _HASH | table.age[0]
    for way in range(_WAYS):
        word = bucket.words[way]
        if word & (_HASH | _AGE) == tag and bucket.halves[way] == key.half:
            return way, as_int(word) & 15
    return -1, _NO_BOUNDS


@kernel
def bounds_of(table: Table, key: Key) -> tuple[int, int]:
    """The lowest and the highest value that the position may have."""
    packed = _find(table, key)[1]
    return (packed & 3) - 1, (packed >> 2) - 1


@kernel
def remember(table: Table, key: Key, discs: int, value: int, reached: bool) -> None:
    """Note whether the position's value is at least `value`.

    A new entry replaces the latest position of its bucket, which is the cheapest to solve again.
    """
    bucket = table.buckets[_bucket(table, key)]
    way, packed = _find(table, key)
    if way < 0:
        latest = -1
        for other in range(_WAYS):
            word = bucket.words[other]
            held = as_int(word) >> 4 & 63 if word & _AGE == table.age[0] else 64
            way, latest = (other, held) if held > latest else (way, latest)
    packed = packed & 12 | value + 1 if reached else packed & 3 | value << 2
    bucket.halves[way] = key.half
    bucket.words[way] = key.hashed & _HASH | table.age[0] | Bits(discs << 4 | packed)
