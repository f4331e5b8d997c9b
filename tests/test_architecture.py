"""Imports point one way, as docs/architecture.md says."""

import ast
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "tagstruct"
LAYERS = [
    {"__main__", "train", "for_spacy"},
    {"__init__", "cli"},
    {"report"},
    {"training"},
    {"models"},
    {"components"},
    {"pipeline"},
    {"optim", "metrics"},
    {"features", "encoder"},
    {"grammar"},
    {"treebank"},
    {"charts"},
    {"conf_folder", "errors", "jit", "memo", "threads", "writing"},
]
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
