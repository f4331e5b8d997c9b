"""The pipeline that suits a treebank, before it has learned anything."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import torch

from tagstruct.errors import UserError
from tagstruct.features.lexicon import Lexicon
from tagstruct.grammar import HeadRules
from tagstruct.pipeline import Batch
from tagstruct.pipeline.analysis import Analysis
from tagstruct.pipeline.batch import PROJECTIVE
from tagstruct.pipeline.formalisms import Formalism, NoTrees, Phrases
from tagstruct.pipeline.inventory import FIRST_TAG, Inventory
from tagstruct.pipeline.pipeline import ModelSpec, Pipeline
from tagstruct.text.rule_tokeniser import Tokenisation
from tagstruct.training.config.recipe import Recipe
from tagstruct.training.corpora import kind_of
from tagstruct.training.selection import components_for
from tagstruct.training.transfer.rehearsal import rehearsal
from tagstruct.training.transfer.warm_start import SourceModel
from tagstruct.training.transfer.word_list import fitted
from tagstruct.treebank import Sentence
from tagstruct.treebank.formats.conll import coarse_tags
from tagstruct.treebank.sentence import NO_HEAD, UNKNOWN
from tagstruct.treebank.word_lists import Row

log = logging.getLogger(__name__)


def build_pipeline(
    recipe: Recipe,
    rules: HeadRules | None,
    sentences: Sequence[Sentence],
    rows: Sequence[Row],
    source: SourceModel | None,
) -> tuple[Pipeline, Batch, SourceModel | None]:
    """Also the sentences and the list's entries as one batch, and the source model as it suits them."""
    can_cross = not any(PROJECTIVE in component.type.gives for component in recipe.components.values())
    has_tables = kind_of(sentences[0]) != "tree"
    of_treebank = [sentence for sentence in sentences if not sentence._is_aside]
    formalism = recipe.formalism.for_treebank(
        of_treebank, None if has_tables else rules, recipe.asked, can_cross
    )
    analyses = [formalism.analysis(sentence) for sentence in of_treebank]
    if source:
        source = source.suited_to(of_treebank, analyses)
        of_treebank = list(source.completed(of_treebank))
    aside = [sentence for sentence in sentences if sentence._is_aside]
    rehearsed = []
    if source and source.extends:
        rehearsed = rehearsal(source.pipeline, of_treebank)
        if source.pipeline.spec.formalism.lifts and "projective" not in recipe.asked:
            formalism = replace(formalism, projective=False, lifts=True)
        if rehearsed and (phrases := source.pipeline.spec.phrases):
            rules = rules or phrases.rules
    repeated = [formalism.analysis(sentence) for sentence in rehearsed]
    words = fitted(rows, of_treebank)
    entries = [formalism.analysis(entry) for entry in words.entries]
    tagged = [analysis for analysis, entry in zip(entries, words.entries, strict=True) if entry.tags]
    inventory = Inventory.collect([*analyses, *tagged, *repeated], recipe.tag_classes)
    if recipe.formalism is not NoTrees:
        _check_partial(of_treebank, analyses, inventory)
        _log_choices(formalism, of_treebank, analyses)
    tags = [analysis.derivation.tags for analysis in analyses]
    lists = {"listed": words.listed, "lemmas": words.lemmas, "headwords": words.headwords}
    lexicon = Lexicon.collect(of_treebank, tags, recipe.given_tags, **recipe.lexicon, **lists)  # type: ignore[arg-type]
    has_one_column = not has_tables or all(s.tags == s.fine_tags for s in of_treebank)
    repeats_tags = has_one_column and bool(coarse_tags(sentences[0]))
    has_phrases = formalism.has_phrases or bool(rules and has_tables)
    every = [*of_treebank, *aside, *rehearsed, *words.entries]
    components = components_for(recipe, every, lexicon, has_phrases)
    has_both = has_tables and any(component.builds_phrases for component in components.values())
    spec = ModelSpec(
        formalism,
        inventory,
        lexicon,
        components,
        recipe.prunings,
        "fine_tags" if has_one_column and not repeats_tags else "tags",
        Tokenisation.of(sentence.words for sentence in of_treebank),
        repeats_tags,
        tuple(sentences[0].columns or ()),
        Phrases(rules) if has_both else None,
    )
    if lexicon.inputs and aside:
        raise UserError(
            f"{aside[0].where}: this corpus lacks the column '{lexicon.inputs[0]}', which is an input"
        )
    if source:
        spec = source.followed_by(spec, recipe.components)
    torch.manual_seed(recipe.seed)
    pipeline = Pipeline(spec).place(torch.device(recipe.device), recipe.backend)
    if recipe.given_tags and (learned := pipeline.last[1].layers[-1].name) in lexicon.given:
        raise UserError(f"with tags=given the {learned} are an input, and cannot be learned; leave it out")
    gold = pipeline.inventory.number([*analyses, *map(formalism.to_learn, aside), *repeated, *entries])
    return pipeline, replace(pipeline.batch(every, recipe.given_tags), gold=gold), source


def _check_partial(sentences: Sequence[Sentence], analyses: Sequence[Analysis], inventory: Inventory) -> None:
    pairs = zip(sentences, analyses, strict=True)
    unfinished = [sentence for sentence, analysis in pairs if NO_HEAD in analysis.derivation.heads]
    if not unfinished:
        return
    log.info("%d sentence(s) are only partly annotated, first at %s", len(unfinished), unfinished[0].where)
    if set(inventory.tags[FIRST_TAG:]) != {UNKNOWN}:
        for sentence in unfinished:
            if UNKNOWN in (sentence.tags or (UNKNOWN,)):
                raise UserError(
                    f"{sentence.where}: training needs every word's tag; parse --keep-tags fills them in"
                )
    if not inventory.has_trees():
        raise UserError("no sentence has its root marked, with its relation; annotate at least one in full")


def _log_choices(formalism: Formalism, sentences: Sequence[Sentence], analyses: Sequence[Analysis]) -> None:
    log.info(
        "%s: %s, %s, %s",
        formalism.name,
        "labelled" if formalism.labelled else "unlabelled",
        "projective" if formalism.projective else "non-projective",
        "one root" if formalism.single_root else "several roots",
    )
    pairs = zip(sentences, analyses, strict=True)
    if changed := sum(
        sentence.heads not in (None, analysis.derivation.heads) and not sentence.is_partial
        for sentence, analysis in pairs
    ):
        how = ", with marks on lifted arcs" if formalism.lifts else ""
        log.info("%d gold tree(s) are beyond the chart; it learns the nearest that are not%s", changed, how)
