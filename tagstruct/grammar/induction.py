"""Head rules learnt from a treebank, knowing nothing of its labels.

A head is the child that a phrase has exactly one of, in a regular place. To find it, we fit by EM a model
of the children of each phrase label, in which the head's position `i` is hidden:

    p(children) = Σ_i head(child_i) Π_side stop(side) Π_{j on that side of i} modifier(side, child_j)

That model has little to go on when several children could be the head, as in a compound noun, so there we
take the one farthest from their modifiers. A rule's searches are chosen greedily to agree with these heads.
"""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from math import prod

from nltk import Tree

from tagstruct.grammar.heads import HeadRules
from tagstruct.treebank.sentence import TOP
from tagstruct.treebank.spelling import is_punctuation
from tagstruct.treebank.trees import bottom_up, is_tag

log = logging.getLogger(__name__)

Children = tuple[str, ...]

_ENOUGH_COVERAGE = 0.9
_ROUNDS = 20
_SMOOTHING = 0.1
_OWN_LABEL_PRIOR = 0.5
_COST_OF_ERROR = 4


def suitable_heads(rules: HeadRules, trees: Sequence[Tree]) -> HeadRules:
    """`rules` themselves if they cover the trees' labels, or else induced ones, with a message."""
    coverage = rules.coverage(trees)
    if coverage >= _ENOUGH_COVERAGE:
        return rules
    log.warning("the head rules cover only %.0f%% of these phrases, so rules are induced", 100 * coverage)
    return induce_heads(trees)


def induce_heads(trees: Iterable[Tree]) -> HeadRules:
    """A rule for every phrase label in the trees."""
    productions: defaultdict[str, Counter[Children]] = defaultdict(Counter)
    words: Counter[tuple[str, str]] = Counter()
    for tree in trees:
        for node in bottom_up(tree):
            if is_tag(node):
                words[node.label(), node[0]] += 1
            elif node.label() != TOP or len(node) > 1:
                productions[node.label()][tuple(child.label() for child in node)] += 1
    votes: Counter[str] = Counter()
    for (tag, word), n in words.items():
        votes[tag] += n if is_punctuation(word) else -n
    punctuation = {tag for tag, vote in votes.items() if vote > 0} - set(productions)

    frequency: Counter[str] = Counter()
    for counts in productions.values():
        frequency.update(_child_counts(counts))
    rules = {}
    for label, counts in sorted(productions.items()):
        phrases: Counter[Children] = Counter()
        for children, n in counts.items():
            if content := tuple(child for child in children if child not in punctuation):
                phrases[content] += n
        # EM starts from the children that are seldom found under any other label, and from the label itself.
        prior = {child: n / frequency[child] for child, n in _child_counts(phrases).items()}
        if label in prior:
            prior[label] = max(prior[label], _OWN_LABEL_PRIOR)
        rules[label] = _searches(phrases, _outermost_heads(phrases, _likeliest_heads(phrases, prior)))
    return HeadRules(rules, punctuation=sorted(punctuation))


def _child_counts(phrases: Counter[Children]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for children, n in phrases.items():
        for child in children:
            counts[child] += n
    return counts


def _likeliest_heads(phrases: Counter[Children], prior: Mapping[str, float]) -> dict[Children, int]:
    weights = {children: [prior[child] for child in children] for children in phrases}
    for _ in range(_ROUNDS):
        head, left, right = (dict.fromkeys(prior, _SMOOTHING) for _ in range(3))
        for children, n in phrases.items():
            total, before = sum(weights[children]), 0.0
            for child, weight in zip(children, weights[children], strict=True):
                head[child] += n * weight / total
                right[child] += n * before / total
                left[child] += n * max(total - before - weight, 0) / total
                before += weight
        # Each side of each phrase stops once, and stopping is the same factor for every choice of head.
        left_events, right_events = (sum(side.values()) + phrases.total() for side in (left, right))
        for children in phrases:
            weights[children] = [
                head[child]
                * prod(left[c] / left_events for c in children[:i])
                * prod(right[c] / right_events for c in children[i + 1 :])
                + 1e-300
                for i, child in enumerate(children)
            ]
    return {children: row.index(max(row)) for children, row in weights.items()}


def _outermost_heads(phrases: Counter[Children], heads: Mapping[Children, int]) -> dict[Children, int]:
    """Move each head to the last of its peers if they take modifiers on the left, or else to the first.

    Peers are labels that head most of the phrases they occur in, and take modifiers on the same side.
    """
    votes: Counter[str] = Counter()
    for children, n in phrases.items():
        for child in set(children):
            votes[child] += n if child == children[heads[children]] else -n
    usual = {child for child, vote in votes.items() if vote > 0}

    leaning: Counter[str] = Counter()  # a head's modifiers on the left, less those on the right
    for children, n in phrases.items():
        h = heads[children]
        for i, child in enumerate(children):
            if i != h and child not in usual:
                leaning[children[h]] += n if i < h else -n

    moved = dict(heads)
    for children, h in heads.items():
        side = leaning[children[h]]
        if peers := [i for i, child in enumerate(children) if child in usual and leaning[child] * side > 0]:
            moved[children] = max(h, *peers) if side > 0 else min(h, *peers)
    return moved


def _searches(phrases: Counter[Children], heads: Mapping[Children, int]) -> list[str]:
    """A decision list: each search is the best for the phrases that those before it leave undecided."""
    searches = []
    while phrases:
        _, direction, labels = max(_best_search(phrases, heads, direction) for direction in ("left", "right"))
        searches.append(f"{direction}-any {' '.join(labels)}")
        phrases = Counter(
            {children: n for children, n in phrases.items() if set(labels).isdisjoint(children)}
        )
    return searches or ["left"]


def _best_search(
    phrases: Counter[Children], heads: Mapping[Children, int], direction: str
) -> tuple[int, str, list[str]]:
    def gain(labels: list[str]) -> int:
        total = 0
        for children, n in phrases.items():
            if found := [i for i, child in enumerate(children) if child in labels]:
                right = found[0 if direction == "left" else -1] == heads[children]
                total += n if right else -_COST_OF_ERROR * n
        return total

    as_head: Counter[str] = Counter()
    for children, n in phrases.items():
        as_head[children[heads[children]]] += n
    candidates = [label for label, _ in as_head.most_common()]
    best, labels = max((gain([label]), [label]) for label in candidates)
    for label in candidates * 2:
        if label not in labels and (wider := gain([*labels, label])) > best:
            best, labels = wider, [*labels, label]
    return best, direction, labels
