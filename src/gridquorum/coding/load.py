"""The least communication load that any scheme can have."""

import math
from contextlib import suppress
from fractions import Fraction
from numbers import Integral

from gridquorum.errors import InputError

__all__ = ["optimal_load"]


def optimal_load(nodes: int, quorum: int, storage: float | Fraction | str) -> Fraction:
    """Theorem 1 of Yan et al.: the bytes shuffled over all intermediate bytes.

    >>> optimal_load(nodes=6, quorum=5, storage=3)
    Fraction(13, 60)
    """
    if not (isinstance(nodes, Integral) and isinstance(quorum, Integral) and 1 <= quorum <= nodes):
        raise InputError(f"found a quorum of {quorum} of {nodes} nodes: use 1 <= quorum <= nodes")
    nodes, quorum, least = int(nodes), int(quorum), nodes - quorum + 1
    exact = Fraction(0)
    with suppress(ValueError, ZeroDivisionError):
        exact = Fraction(str(storage)).limit_denominator(10**6)
    if not least <= exact <= nodes:
        raise InputError(f"found a storage of {storage}: use at least {least} and at most {nodes}")
    # The loads of whole storages are convex (Claim 1), so their envelope joins neighbours.
    low, share = math.floor(exact), exact % 1
    above = _whole(nodes, quorum, low + 1) if share else 0
    return (1 - share) * _whole(nodes, quorum, low) + share * above


def _whole(nodes: int, quorum: int, storage: int) -> Fraction:
    rounds = range(storage + quorum - nodes, min(storage, quorum - 1) + 1)
    total = sum(
        Fraction(math.comb(storage, n) * math.comb(nodes - storage - 1, quorum - n - 1), n)
        for n in rounds
    )
    return (1 - Fraction(storage, nodes)) * total / math.comb(nodes - 1, quorum - 1)
