"""Imports point one way, and components are known only by what they declare, as docs/architecture.md says."""

import ast
import re
import sys
import tomllib
from collections import Counter
from itertools import chain
from pathlib import Path

import pytest

from tagstruct.components import COMPONENTS
from tagstruct.pipeline import Component

PACKAGE = Path(__file__).parents[1] / "tagstruct"
LAYERS = [
    {"__main__", "train", "for_spacy"},
    {"__init__", "cli"},
    {"training"},
    {"report"},
    {"models"},
    {"components"},
    {"scorers"},
    {"networks"},
    {"pipeline"},
    {"optim", "metrics"},
    {"features"},
    {"grammar"},
    {"treebank"},
    {"text"},
    {"charts"},
    {"conf_folder", "errors", "runtime", "sizes", "tables"},
]
MIGRATIONS = "format_1.py", "format_2.py"  # They describe the components of old models.
DEPTH = {name: depth for depth, layer in enumerate(LAYERS) for name in layer}


def imports():
    """Each (file, its part of the package, a name that it imports), inside functions too."""
    for path in PACKAGE.rglob("*.py"):
        file = path.relative_to(PACKAGE)
        part = file.parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                yield from ((str(file), part, prefix + alias.name) for alias in node.names)


def test_imports_point_down():
    upward = []
    for file, part, name in imports():
        if name.startswith("tagstruct.") and DEPTH.get(name.split(".")[1], DEPTH["__init__"]) < DEPTH[part]:
            upward.append(f"{file} imports {name}")
    assert not upward


@pytest.mark.parametrize(
    ("libraries", "users"),
    [
        ({"hydra", "omegaconf", "wandb"}, {"training"}),
        ({"spacy"}, {"for_spacy"}),
        ({"unittest"}, set()),
        ({"nltk"}, set(DEPTH) - {"charts", *LAYERS[-1]}),
    ],
)
def test_libraries_stay_at_the_edge(libraries, users):
    assert not [
        file for file, part, name in imports() if name.split(".")[0] in libraries and part not in users
    ]


def outside_components():
    for path in PACKAGE.rglob("*.py"):
        if (
            path.relative_to(PACKAGE).parts[0] not in ("components", "scorers")
            and path.name not in MIGRATIONS
        ):
            yield from ((path.relative_to(PACKAGE), node) for node in ast.walk(ast.parse(path.read_bytes())))


def test_only_the_lists_of_components_and_scorers_are_imported_from_outside():
    """So nothing else can test a class."""
    allowed = {"tagstruct.components.COMPONENTS", "tagstruct.scorers.SCORERS"}
    assert not [
        f"{file} imports {name}"
        for file, part, name in imports()
        if name.startswith(("tagstruct.components.", "tagstruct.scorers.")) and name not in allowed
        if part not in ("components", "scorers") and Path(file).name not in MIGRATIONS
    ]


def test_nothing_outside_a_component_looks_for_its_name():
    """Such as `name == "full"` or `components["encoder"]`. What a component `gives` may be asked."""
    names = {*COMPONENTS, "full", "inflection", "first_parse"}
    found = []
    for file, node in outside_components():
        if isinstance(node, ast.Compare | ast.Subscript):
            texts = {part.value for part in ast.walk(node) if isinstance(part, ast.Constant)}
            code = ast.unparse(node)
            if (
                texts & names
                and re.search(r"\b(name|type|components|members)\b", code)
                and ".gives" not in code
            ):
                found.append(f"{file}: {code}")
    assert not found


def test_a_component_has_few_members():
    assert len([name for name in vars(Component) if not name.startswith("_")]) <= 23


def test_no_folder_has_over_twenty_modules():
    counts = Counter(path.parent for path in PACKAGE.rglob("*.py"))
    assert max(counts.values()) <= 20


def test_every_library_that_is_imported_is_declared():
    project = tomllib.loads((PACKAGE.parent / "pyproject.toml").read_text("utf-8"))["project"]
    requirements = chain(project["dependencies"], *project["optional-dependencies"].values())
    declared = {re.match(r"[\w-]+", line)[0].replace("-", "_") for line in requirements}
    imported = {name.partition(".")[0] for _, _, name in imports()} - sys.stdlib_module_names
    assert {{"hydra": "hydra_core", "yaml": "pyyaml"}.get(name, name) for name in imported} <= declared
