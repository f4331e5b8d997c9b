"""The components and scorers that come with the package, by their names in configs and saved models.

These lists are closed: a model's file can name nothing else, and never causes an import.
"""

from collections.abc import Mapping

from tagstruct.components.arcs import ArcPruner
from tagstruct.components.encoder import Encoder
from tagstruct.components.first_order import FirstOrderParser
from tagstruct.components.functions import FunctionTagger
from tagstruct.components.hints import Hints
from tagstruct.components.labels import Labeller
from tagstruct.components.lemmas import Lemmatiser
from tagstruct.components.morphology import Morphology
from tagstruct.components.network import Network
from tagstruct.components.reranker import DependencyReranker, PhraseReranker
from tagstruct.components.reranker.lowering import Lowering, RealArcPruner, RealLabeller
from tagstruct.components.second_order import SecondOrderParser
from tagstruct.components.spines import SpineRanker
from tagstruct.components.stems import Stems
from tagstruct.components.tagger import Retagger, Tagger
from tagstruct.components.tokeniser import LearnedTokeniser
from tagstruct.components.transition import TransitionParser
from tagstruct.pipeline import Component, Scorer
from tagstruct.pipeline.scorer import Linear

COMPONENTS: Mapping[str, type[Component]] = {
    "tokeniser": LearnedTokeniser,
    "encoder": Encoder,
    "functions": FunctionTagger,
    "stems": Stems,
    "tagger": Tagger,
    "retagger": Retagger,
    "morphology": Morphology,
    "lemmas": Lemmatiser,
    "spines": SpineRanker,
    "arcs": ArcPruner,
    "labels": Labeller,
    "first_order": FirstOrderParser,
    "second_order": SecondOrderParser,
    "transition": TransitionParser,
    "hints": Hints,
    "lowering": Lowering,
    "real_arcs": RealArcPruner,
    "real_labels": RealLabeller,
    "dependency_reranker": DependencyReranker,
    "phrase_reranker": PhraseReranker,
}
SCORERS: Mapping[str, type[Scorer]] = {"linear": Linear, "network": Network}
