"""The recurrence of `tensor.py` as rules."""

from collections.abc import Iterator

from tagstruct.charts.recurrence.listing import Rule, Rules


def rules(tags: int, is_shared: bool, n: int) -> Iterator[Rule]:
    for tag in range(tags):
        yield ("forward", 0, tag), ("emission", 0, tag)
    for i in range(1, n):
        matrix = 0 if is_shared else i - 1
        for tag in range(tags):
            for earlier in range(tags):
                transition = "transition", matrix, earlier, tag
                yield ("forward", i, tag), ("forward", i - 1, earlier), transition, ("emission", i, tag)
    for tag in range(tags):
        yield ("goal",), ("forward", n - 1, tag)


def as_rules(single_root: bool, emission: tuple[int, ...], transition: tuple[int, ...]) -> Rules:
    matrices, tags, _ = transition[1:]
    return Rules.of(rules, ("emission", "transition"), tags, matrices == 1)
