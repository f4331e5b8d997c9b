"""Function tags, such as the `-SBJ` of `NP-SBJ`, chosen for each phrase of a finished tree.

Putting them in the spines would split the grammar's counts. After Blaheta and Charniak (2000), they are
instead a choice of their own, which sees the phrase's place in the whole tree.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import torch
from nltk import Tree

from tagstruct.errors import UserError
from tagstruct.features.parts import TOKEN, Symbols
from tagstruct.grammar import HeadRules
from tagstruct.metrics.functions import score_functions
from tagstruct.pipeline.batch import Batch
from tagstruct.pipeline.component import Request, Setup
from tagstruct.pipeline.formalisms import Formalism
from tagstruct.pipeline.layer import Layer, Output
from tagstruct.pipeline.problem import Problem
from tagstruct.pipeline.result import FUNCTIONS, Result
from tagstruct.pipeline.stage import Classifier, options_by_key
from tagstruct.treebank import Sentence
from tagstruct.treebank.sentence import Bracket
from tagstruct.treebank.trees import bottom_up, is_tag

_WORDS = "token", "first", "last", "governor", "object"
_CATEGORIES = "phrase", "parent", "grandparent", "left", "right", "opening", "closing", "tag", "governor_tag"


class _Phrase(NamedTuple):
    """A phrase, with the positions of its `_WORDS` and the names of its `_CATEGORIES`."""

    bracket: Bracket
    words: tuple[int, ...]
    categories: tuple[str, ...]


class _Functions(Layer):
    """Its value maps a phrase, as (label, start, end), to its tags. They are written in the tree."""

    name, measures = FUNCTIONS, ("function_f1",)

    def __init__(self, formalism: Formalism) -> None:
        self.formalism = formalism

    def scores(self, results: Sequence[Result]) -> dict[str, float]:
        return score_functions(*self.formalism.pairs(results))

    def predicted(self, batch: Batch) -> None:
        """`revise` gives it, when the trees are whole."""

    def write(self, value: Any, output: Output) -> None:
        pass


class FunctionTagger(Classifier):
    """It learns from gold trees, and so may stand anywhere in a parser's list.

    Args:
        categories: The treebank's phrase labels and tags.
        pairs: Each phrase label with each string of function tags that it has had.
    """

    roles = {  # noqa: RUF012
        "function": {
            **dict.fromkeys(_WORDS, TOKEN),
            **dict.fromkeys(_CATEGORIES, "category"),
            "function": "function",
        }
    }

    def __init__(
        self, setup: Setup, categories: Sequence[str] = (), pairs: Sequence[Sequence[str]] = ()
    ) -> None:
        if not setup.formalism.has_phrases:
            raise UserError("function tags need a parser of phrases")
        self.categories = {name: number for number, name in enumerate(["", *categories])}
        self.functions = list(dict.fromkeys(["", *(function for _, function in pairs)]))
        super().__init__(setup, category=Symbols(list(self.categories)), function=Symbols(self.functions))
        self.layers = (_Functions(setup.formalism),)
        allowed = torch.zeros((len(self.categories), len(self.functions)), dtype=torch.bool)
        allowed[:, 0] = True
        for label, function in pairs:
            allowed[self.categories[label], self.functions.index(function)] = True
        self.allowed: torch.Tensor
        self.register_buffer("allowed", allowed, persistent=False)

    @classmethod
    def options_for(cls, sentences: Sequence[Sentence], options: dict[str, Any]) -> dict[str, Any]:
        pairs = Counter((phrase[0], name) for s in sentences for phrase, name in (s.functions or {}).items())
        if not pairs:
            raise UserError("the training trees have no function tags, such as the SBJ of NP-SBJ, to learn")
        categories = {node.label() for sentence in sentences for node in bottom_up(sentence.tree)}
        return {
            **options,
            "categories": sorted(categories),
            "pairs": [list(p) for p, _ in pairs.most_common()],
        }

    def annotate(self, batch: Batch, request: Request) -> Batch:
        """Its work is in `revise`."""
        return batch

    def example(self, batch: Batch, request: Request) -> Problem | None:
        """A partial tree lacks the phrases around its own, and a teacher's may lack function tags."""
        sentences = [s for s in batch.sentences if s.functions and not s.is_partial]
        if not sentences:
            return None
        problem, phrases = self._problem(sentences, [sentence.tree for sentence in sentences])
        right = [
            self.functions.index((sentences[n].functions or {}).get(phrase, "")) for n, phrase in phrases
        ]
        options = problem.candidates
        return problem.with_right(options.value == options.value.new_tensor(right)[options.token])

    @torch.no_grad()
    def revise(self, results: list[Result]) -> list[Result]:
        if not results:
            return results
        problem, phrases = self._problem([r.sentence for r in results], [r.tree for r in results])
        best = problem.candidates.where(problem.best(problem.scores())) if phrases else problem.candidates
        functions: list[dict[Bracket, str]] = [{} for _ in results]
        for (number, phrase), function in zip(phrases, best.value.tolist(), strict=True):
            if function:
                functions[number][phrase] = self.functions[function]
        pairs = zip(results, functions, strict=True)
        return [
            replace(result, _values={**result._values, FUNCTIONS: functions}) for result, functions in pairs
        ]

    def _problem(
        self, sentences: Sequence[Sentence], trees: Sequence[Tree]
    ) -> tuple[Problem, list[tuple[int, Bracket]]]:
        """A choice for each phrase, and for each choice its sentence's number and its bracket."""
        assert self.setup.formalism.rules
        batch = Batch(sentences, self.setup.lexicon.tokens(sentences, False, self.allowed.device))
        phrases, rows, root = [], [], 0
        for number, (sentence, tree) in enumerate(zip(sentences, trees, strict=True)):
            outermost = {phrase.bracket: phrase for phrase in _phrases(tree, self.setup.formalism.rules)}
            for bracket, words, categories in outermost.values():
                phrases.append((number, bracket))
                rows.append([root + word for word in words] + [self.categories.get(c, 0) for c in categories])
            root += 1 + len(sentence.words)
        table = batch.tokens.position.new_tensor(rows).view(-1, len(_WORDS + _CATEGORIES))
        columns = dict(zip(_WORDS + _CATEGORIES, table.T, strict=True))
        options = options_by_key(self.allowed, columns["phrase"])
        part = {role: column[options.token] for role, column in columns.items()} | {"function": options.value}
        return self.choose(batch, options, options.token, part, training=False), phrases


def _phrases(tree: Tree, rules: HeadRules) -> Iterator[_Phrase]:
    """From the bottom up. docs/features.md defines the roles."""
    words: dict[int, tuple[int, int, int]] = {}  # By a node's `id`: its head word, its first and its last.
    parents: dict[int, Tree] = {}
    tags = [""]
    for node in bottom_up(tree):
        if is_tag(node):
            words[id(node)] = (len(tags),) * 3
            tags.append(node.label())
        else:
            head = node[rules.find(node.label(), [child.label() for child in node]) if len(node) > 1 else 0]
            words[id(node)] = words[id(head)][0], words[id(node[0])][1], words[id(node[-1])][2]
            parents |= {id(child): node for child in node}
    for parent in bottom_up(tree):
        if is_tag(parent):
            continue
        grandparent = parents[id(parent)].label() if parent is not tree else ""
        siblings, governor = ["", *(child.label() for child in parent), ""], words[id(parent)][0]
        for i, node in enumerate(parent):
            if not is_tag(node):
                head, first, last = words[id(node)]
                around = parent.label(), grandparent, siblings[i], siblings[i + 2]
                within = node[0].label(), node[-1].label(), tags[head]
                yield _Phrase(
                    (node.label(), first - 1, last),
                    (head, first, last, governor, words[id(node[-1])][0]),
                    (node.label(), *around, *within, tags[governor]),
                )
