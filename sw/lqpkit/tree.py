"""The shape of a coder: a tree of look-up tables. The direct table is a tree of one."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from lqpkit.errors import InputError

LEAF_ENTRIES = 1 << 12


@dataclass(frozen=True)
class Node:
    """One table. A leaf looks up pattern digits; a join looks up the words of two earlier nodes.

    The index is the mixed-radix number of those inputs, the first being least significant.
    """

    digits: tuple[int, ...]  # the pattern digits under this node, in the order of its centres
    children: tuple[int, ...]  # positions in the tree; none for a leaf
    radices: tuple[int, ...]
    words: int

    @property
    def entries(self) -> int:
        return math.prod(self.radices)

    @property
    def word_bits(self) -> int:
        return max(1, (self.words - 1).bit_length())


Tree = tuple[Node, ...]  # children come before their parent, so the last node gives the code


def direct_tree(digits: int, radix: int, words: int) -> Tree:
    return (Node(tuple(range(digits)), (), (radix,) * digits, words),)


def cascade_tree(angles: Sequence[float], radix: int, words: int, sub_words: int) -> Tree:
    """Cut the digits by angle into the fewest even groups that fit a leaf, and join neighbours."""
    per_leaf = max(size for size in range(1, 13) if radix**size <= LEAF_ENTRIES)
    leaves = math.ceil(len(angles) / per_leaf)
    by_angle = sorted(range(len(angles)), key=angles.__getitem__)
    cuts = [math.ceil(leaf * len(angles) / leaves) for leaf in range(leaves + 1)]
    nodes: list[Node] = []

    def grow(groups: list[tuple[int, ...]], limit: int) -> int:
        children: tuple[int, ...] = ()
        if len(groups) == 1:
            digits, radices = groups[0], (radix,) * len(groups[0])
        else:
            middle = (len(groups) + 1) // 2
            children = grow(groups[:middle], sub_words), grow(groups[middle:], sub_words)
            digits = tuple(digit for child in children for digit in nodes[child].digits)
            radices = tuple(nodes[child].words for child in children)
        nodes.append(Node(digits, children, radices, min(limit, math.prod(radices))))
        return len(nodes) - 1

    grow([tuple(sorted(by_angle[start:end])) for start, end in pairwise(cuts)], words)
    return tuple(nodes)


def check_tree(tree: Tree, digits: int, radix: int, words: int) -> None:
    """Refuse a stored tree whose tables would not feed one another."""
    sound = bool(tree) and tree[-1].words == words
    sound = sound and sorted(tree[-1].digits) == list(range(digits))
    used = sorted(child for node in tree for child in node.children)
    sound = sound and used == list(range(len(tree) - 1))
    for at, node in enumerate(tree):
        if not node.children:
            sound = sound and bool(node.digits) and node.radices == (radix,) * len(node.digits)
        elif sound := sound and len(node.children) == 2 and max(node.children) < at:
            low, high = (tree[child] for child in node.children)
            sound = (node.radices, node.digits) == (
                (low.words, high.words),
                low.digits + high.digits,
            )
    if not sound:
        raise InputError("the coder's tree does not fit the feature")
