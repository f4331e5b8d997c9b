"""The moves that build a given tree, with swaps put off as long as can be (Nivre, Kuhlmann and Hall 2009).

Every tree has an order of its words in which no arcs cross, and swaps sort the words into that order.
Waiting until b0 is in another *component* than s0 lets one swap move a whole subtree. The components are the
subtrees that can be built with no swap at all.
"""

from collections.abc import Sequence

from tagstruct.components.parsers.transition.system import LEFT, RIGHT, SHIFT, SWAP


def oracle(heads: Sequence[int], labels: Sequence[int]) -> list[tuple[int, int]]:
    """Each move with its label, or with 0. Both lists go by position, and start with the root's."""
    modifiers: list[list[int]] = [[] for _ in heads]
    for m in range(1, len(heads)):
        modifiers[heads[m]].append(m)
    rank = _projective_ranks(modifiers)
    component = _components(heads, modifiers)

    stack, buffer, missing, path = [0], list(range(len(heads) - 1, 0, -1)), list(map(len, modifiers)), []
    while buffer or len(stack) > 1:
        s0 = stack[-1]
        if mod := _attach(stack, heads, missing):
            path.append((RIGHT if mod == s0 else LEFT, labels[mod]))
        elif (
            len(stack) > 2
            and rank[s0] < rank[stack[-2]]
            and not (buffer and component[buffer[-1]] == component[s0])
        ):
            buffer.append(stack.pop(-2))
            path.append((SWAP, 0))
        else:
            stack.append(buffer.pop())
            path.append((SHIFT, 0))
    return path


def _attach(stack: list[int], heads: Sequence[int], missing: list[int]) -> int:
    """If one of the top two words heads the other, and that has all its modifiers, remove and return it."""
    for mod, head in ((-2, -1), (-1, -2)) if len(stack) > 1 else ():
        if stack[mod] and heads[stack[mod]] == stack[head] and not missing[stack[mod]]:
            missing[stack[head]] -= 1
            return stack.pop(mod)
    return 0


def _projective_ranks(modifiers: Sequence[list[int]]) -> list[int]:
    """Each word's place when every head stands between its left and its right modifiers' subtrees."""
    ranks, count, waiting = [0] * len(modifiers), 0, [(0, False)]
    while waiting:
        word, is_expanded = waiting.pop()
        if is_expanded:
            ranks[word], count = count, count + 1
        else:
            waiting += [(member, member == word) for member in sorted([word, *modifiers[word]], reverse=True)]
    return ranks


def _components(heads: Sequence[int], modifiers: Sequence[list[int]]) -> list[int]:
    """For each word, the head of its component."""
    stack, missing, attached = [0], list(map(len, modifiers)), []
    for word in range(1, len(heads)):
        stack.append(word)
        while mod := _attach(stack, heads, missing):
            attached.append(mod)
    component = list(range(len(heads)))
    for mod in reversed(attached):
        component[mod] = component[heads[mod]]
    return component
