"""`tagstruct review`: rank what an annotator should look at next."""

import argparse
import json
import logging
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from tagstruct.cli.destination import destination
from tagstruct.cli.loading import add_model_options, load_model
from tagstruct.cli.options import Commands, add_reading_options, positive, reading_options
from tagstruct.errors import UserError

if TYPE_CHECKING:
    from tagstruct.pipeline.pipeline import Pipeline
    from tagstruct.treebank import Sentence

log = logging.getLogger(__name__)

_FOLDS = 5
_ON_A_PAGE = 100


def add_command(commands: Commands) -> None:
    parser = commands.add_parser(
        "review",
        help="find doubtful annotations, and the sentences to annotate next",
        description="List the annotated arcs, brackets, tags and lemmas that are most likely to be wrong, "
        "and then the unannotated sentences of which the model is least sure.",
    )
    add_model_options(parser)
    parser.add_argument("files", nargs="+", metavar="FILE", help="files, folders or patterns")
    add_reading_options(parser)
    parser.add_argument(
        "--cross-validate",
        action="store_true",
        help=f"for the training file itself: train {_FOLDS} parsers by MODEL's recipe, each without a part",
    )
    parser.add_argument(
        "--keep-tags",
        action="store_true",
        help="use the input's tags, as a model with tags=given always does",
    )
    parser.add_argument(
        "--top",
        type=positive,
        metavar="N",
        help=f"list only N of each kind (default: all, or {_ON_A_PAGE} on a page)",
    )
    parser.add_argument(
        "--threads",
        type=positive,
        metavar="N",
        help="how many cores to use (default: all, or to cross-validate, as many as the run had)",
    )
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--json", action="store_true", help="write one JSON object")
    output.add_argument(
        "--html", action="store_true", help="write a page with the trees drawn, as -o X.html does"
    )
    parser.add_argument("-o", "--output", metavar="FILE", help="write here")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from tagstruct.models import review
    from tagstruct.models.annotation_errors import ranked
    from tagstruct.report.review import as_page, as_records, as_text
    from tagstruct.runtime import threads
    from tagstruct.treebank import read
    from tagstruct.treebank.files import expand

    paths = expand(args.files)
    with destination(args.output, inputs=paths) as output, threads.limit(args.threads or threads.cores()):
        parser = load_model(args)
        if not parser._pipeline.parses:
            raise UserError(f"{args.model} has no parser, and a review is of trees")
        pipeline = parser._pipeline
        sentences = list(read(paths, partial=True, tokenisation=parser.tokenisation, **reading_options(args)))
        _check(sentences, pipeline, args)
        is_tagged = all(sentence.tags or sentence.conll_lines or not sentence.words for sentence in sentences)
        options = args.keep_tags or (is_tagged and bool(pipeline.spec.lexicon.given)), args.setting
        if not args.cross_validate:
            _warn_if_learned(sentences, pipeline)
        judges = _fold_parsers(args, sentences) if args.cross_validate else [(pipeline, sentences)]
        errors = ranked([one for pair in judges for one in review.judged(*pair, *options)])
        unsure = review.unsure(pipeline, sentences, *options)
        log.info(
            "%d annotation(s) differ from the model's; %d sentence(s) to annotate", len(errors), len(unsure)
        )
        if args.html or (not args.json and (args.output or "").lower().endswith((".html", ".htm"))):
            top = args.top or _ON_A_PAGE
            output.write(as_page(errors[:top], unsure[:top], ", ".join(args.files)))
        elif args.json:
            output.write(json.dumps(as_records(errors[: args.top], unsure[: args.top])) + "\n")
        else:
            output.write(as_text(errors[: args.top], unsure[: args.top]))


def _check(sentences: list["Sentence"], pipeline: "Pipeline", args: argparse.Namespace) -> None:
    if not any(sentence.words for sentence in sentences):
        raise UserError(f"{', '.join(args.files)}: no sentences")
    formalism = pipeline.spec.formalism
    for sentence in sentences:
        if sentence.heads and formalism.has_phrases:
            raise UserError(
                f"{sentence.where}: this has arcs, and {args.model} builds phrases; use a dependency model"
            )
        if sentence.tree and not formalism.has_phrases:
            raise UserError(
                f"{sentence.where}: this has phrases, and {args.model} builds none; use model=tag"
            )


def _warn_if_learned(sentences: list["Sentence"], pipeline: "Pipeline") -> None:
    from tagstruct.training import learned

    annotated = [sentence for sentence in sentences if sentence.heads or sentence.tree]
    sources = learned.sources_of({"this model": pipeline.card} if "sketches" in pipeline.card else {})
    if annotated and (reason := learned.why_not_scored(annotated, [], sources)):
        log.warning("%s, errors included, so few will show; add --cross-validate", reason)


def _fold_parsers(
    args: argparse.Namespace, sentences: list["Sentence"]
) -> Iterable[tuple["Pipeline", list["Sentence"]]]:
    from tagstruct.training.folds import fold_parsers

    annotated = [sentence for sentence in sentences if sentence.heads or sentence.tree]
    model = Path(args.model).expanduser()
    if not model.is_dir():
        raise UserError(
            f"--cross-validate needs a recipe, so name the model's folder in its run, not {args.model}"
        )
    run = model.resolve().parent
    if not (run / "config.json").exists():  # It may be the run's `model` that is a link to another disk.
        run = model.absolute().parent
    return fold_parsers(run, annotated, _FOLDS, args.threads)
