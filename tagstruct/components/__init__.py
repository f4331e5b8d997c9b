"""The components that come with the package, by their names in configs and saved models.

Each is imported when a model names it. The list is closed: a model's file can make us import nothing else.
"""

COMPONENTS = {
    "tokeniser": "tagstruct.components.text.tokeniser.LearnedTokeniser",
    "encoder": "tagstruct.components.text.encoder.Encoder",
    "compact_encoder": "tagstruct.components.text.compact.CompactEncoder",
    "imitation": "tagstruct.components.text.distillation.VectorDistillation",
    "functions": "tagstruct.components.trees.functions.FunctionTagger",
    "stems": "tagstruct.components.words.stems.Stems",
    "tagger": "tagstruct.components.words.tagger.Tagger",
    "retagger": "tagstruct.components.words.tagger.Retagger",
    "morphology": "tagstruct.components.words.morphology.Morphology",
    "dense_tagger": "tagstruct.components.words.dense_tagger.DenseTagger",
    "lemmas": "tagstruct.components.words.lemmas.Lemmatiser",
    "chain": "tagstruct.components.words.chain.Chain",
    "spines": "tagstruct.components.parsers.spinal.spines.SpinePruner",
    "arcs": "tagstruct.components.parsers.spinal.arcs.ArcPruner",
    "labels": "tagstruct.components.parsers.spinal.labels.LabelPruner",
    "first_order": "tagstruct.components.parsers.first_order.FirstOrderParser",
    "second_order": "tagstruct.components.parsers.spinal.second_order.SecondOrderParser",
    "span": "tagstruct.components.parsers.dense.span.SpanParser",
    "biaffine": "tagstruct.components.parsers.dense.biaffine.BiaffineParser",
    "transition": "tagstruct.components.parsers.transition.TransitionParser",
    "hints": "tagstruct.components.trees.hints.Hints",
    "lowering": "tagstruct.components.trees.rerankers.lowering.Lowering",
    "real_arcs": "tagstruct.components.trees.rerankers.lowering.RealArcPruner",
    "real_labels": "tagstruct.components.trees.rerankers.lowering.RealLabelPruner",
    "dependency_reranker": "tagstruct.components.trees.rerankers.dependencies.DependencyReranker",
    "phrase_reranker": "tagstruct.components.trees.rerankers.phrases.PhraseReranker",
}
