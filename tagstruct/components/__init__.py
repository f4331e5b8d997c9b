"""The components that come with the package, by their names in configs and saved models.

The list is closed: a model's file can name nothing else, and never causes an import.
"""

from collections.abc import Mapping

from tagstruct.components.parsers.dense.biaffine import BiaffineParser
from tagstruct.components.parsers.dense.span import SpanParser
from tagstruct.components.parsers.first_order import FirstOrderParser
from tagstruct.components.parsers.spinal.arcs import ArcPruner
from tagstruct.components.parsers.spinal.labels import Labeller
from tagstruct.components.parsers.spinal.second_order import SecondOrderParser
from tagstruct.components.parsers.spinal.spines import SpineRanker
from tagstruct.components.parsers.transition import TransitionParser
from tagstruct.components.text.compact import CompactEncoder
from tagstruct.components.text.distillation import VectorDistillation
from tagstruct.components.text.encoder import Encoder
from tagstruct.components.text.tokeniser import LearnedTokeniser
from tagstruct.components.trees.functions import FunctionTagger
from tagstruct.components.trees.hints import Hints
from tagstruct.components.trees.rerankers import DependencyReranker, PhraseReranker
from tagstruct.components.trees.rerankers.lowering import Lowering, RealArcPruner, RealLabeller
from tagstruct.components.words.chain import Chain
from tagstruct.components.words.dense_tagger import DenseTagger
from tagstruct.components.words.lemmas import Lemmatiser
from tagstruct.components.words.morphology import Morphology
from tagstruct.components.words.stems import Stems
from tagstruct.components.words.tagger import Retagger, Tagger
from tagstruct.pipeline import Component

COMPONENTS: Mapping[str, type[Component]] = {
    "tokeniser": LearnedTokeniser,
    "encoder": Encoder,
    "compact_encoder": CompactEncoder,
    "imitation": VectorDistillation,
    "functions": FunctionTagger,
    "stems": Stems,
    "tagger": Tagger,
    "retagger": Retagger,
    "morphology": Morphology,
    "dense_tagger": DenseTagger,
    "lemmas": Lemmatiser,
    "chain": Chain,
    "spines": SpineRanker,
    "arcs": ArcPruner,
    "labels": Labeller,
    "first_order": FirstOrderParser,
    "second_order": SecondOrderParser,
    "span": SpanParser,
    "biaffine": BiaffineParser,
    "transition": TransitionParser,
    "hints": Hints,
    "lowering": Lowering,
    "real_arcs": RealArcPruner,
    "real_labels": RealLabeller,
    "dependency_reranker": DependencyReranker,
    "phrase_reranker": PhraseReranker,
}
