"""The options that name a model and the user's classes in it, for each command that parses."""

import argparse
import gc
import os
import pkgutil
import sys
import traceback
from typing import TYPE_CHECKING, Any

import tagstruct
from tagstruct.errors import UserError
from tagstruct.runtime.garbage import uncollected

if TYPE_CHECKING:
    from tagstruct.models.parser import Parser


def add_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "model",
        metavar="MODEL",
        help="english; or a model's folder, such as outputs/demo/model, a .zip of one, or hf://OWNER/NAME",
    )


def add_model_options(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument(
        "--setting",
        choices=["accurate", "fast"],
        default="accurate",
        help="fast takes short cuts, and is a little less accurate (default: accurate)",
    )
    parser.add_argument(
        "--scorer", metavar="MODULE.CLASS", help="the class of your own scorer, if the model has one"
    )
    parser.add_argument(
        "--class",
        dest="classes",
        action="append",
        default=[],
        metavar="MODULE.CLASS",
        help="the class of a component or scorer of your own in the model; repeat it for each",
    )


def load_model(args: argparse.Namespace, device: str = "cpu") -> "Parser":
    scorer = _imported("--scorer", args.scorer) if args.scorer else None
    classes = [_imported("--class", name) for name in args.classes]
    with uncollected():
        parser = tagstruct.load(args.model, device, scorer=scorer, classes=classes)
        if args.is_the_process:  # All that there is will stay, so the collector need never look at it again.
            gc.freeze()
    return parser


def _imported(option: str, name: str) -> Any:
    sys.path.append(os.getcwd())  # `python -m tagstruct.train` looks there too.
    try:
        found = pkgutil.resolve_name(name if ":" in name else ":".join(name.rsplit(".", 1)))
    except Exception as error:  # Importing runs the user's code, which may raise anything.
        raise UserError(f"{option}: cannot import {name}: {_cause(error)}") from error
    if not callable(found):
        raise UserError(f"{option}: {name} is not a class; write MODULE.CLASS")
    return found


def _cause(error: Exception) -> str:
    """What went wrong, and where if that was in the user's code."""
    cause = f"{type(error).__name__}: {error}"
    frames = traceback.extract_tb(error.__traceback__)
    module_lines = [frame for frame in frames if frame.name == "<module>"]
    if module_lines:
        return f"{cause} ({module_lines[0].filename}, line {module_lines[0].lineno})"
    return f"{cause}; check the name and PYTHONPATH" if isinstance(error, ImportError) else cause
