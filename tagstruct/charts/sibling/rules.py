"""The recurrences of `tensor.py` as rules."""

from collections.abc import Iterator

from tagstruct.charts.recurrence.listing import Rule, Rules


def rules(single_root: bool, n: int) -> Iterator[Rule]:
    for s in range(n + 1):
        yield (("right", s, s),)
        yield (("left", s, s),)
    for w in range(1, n + 1):
        for s in range(n + 1 - w):
            t = s + w
            yield ("under_right", s, t), ("left", s + 1, t), ("sibling", s, s, t)
            yield ("under_left", s, t), ("right", s, t - 1), ("sibling", t, t, s)
            for r in () if single_root and s == 0 else range(s + 1, t):  # A lone root takes no second arc.
                yield ("under_right", s, t), ("to_right", s, r), ("facing", r, t), ("sibling", s, r, t)
                yield ("under_left", s, t), ("facing", s, r), ("to_left", r, t), ("sibling", t, r, s)
            yield ("to_right", s, t), ("under_right", s, t), ("arc", s, t)
            yield ("to_left", s, t), ("under_left", s, t), ("arc", t, s)
            for r in range(s, t):
                yield ("facing", s, t), ("right", s, r), ("left", r + 1, t)
                yield ("left", s, t), ("left", s, r), ("to_left", r, t)
                yield ("right", s, t), ("to_right", s, r + 1), ("right", r + 1, t)


def as_rules(single_root: bool, *shapes: tuple[int, ...]) -> Rules:
    return Rules.of(rules, ("arc", "sibling"), single_root)
