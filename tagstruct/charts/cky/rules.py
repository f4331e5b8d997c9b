"""The recurrence of `tensor.py` as rules."""

from collections.abc import Iterator

from tagstruct.charts.recurrence.listing import Rule, Rules


def rules(n: int) -> Iterator[Rule]:
    for s in range(n):
        yield ("tree", s, s + 1), ("span", s, s + 1)
    for w in range(2, n + 1):
        for s in range(n + 1 - w):
            t = s + w
            for r in range(s + 1, t):
                yield ("tree", s, t), ("tree", s, r), ("tree", r, t), ("span", s, t)


def as_rules(single_root: bool, *shapes: tuple[int, ...]) -> Rules:
    return Rules.of(rules, ("span",))
