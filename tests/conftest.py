"""Fixtures for small files, and for the public treebanks that are not part of the repository."""

import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data_folder():
    """The corpora under `$TAGSTRUCT_DATA`."""
    folder = os.environ.get("TAGSTRUCT_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("needs the public treebanks: set TAGSTRUCT_DATA to their folder")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def corpus(data_folder):
    """A function from a path under `$TAGSTRUCT_DATA` to that folder, so that no test starts a download."""

    def find(name):
        if not (data_folder / name).exists():
            pytest.skip(f"needs {name} under TAGSTRUCT_DATA")
        return data_folder / name

    return find


@pytest.fixture(scope="session")
def cases_folder(data_folder):
    """Sample inputs and the reference scorers' results, in `cases` beside the corpora."""
    folder = data_folder.parent / "cases"
    if not folder.is_dir():
        pytest.skip("needs the folder `cases` beside TAGSTRUCT_DATA")
    return folder


@pytest.fixture
def write(tmp_path):
    """A function that writes text or bytes, unchanged, to a temporary file and returns its path."""

    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return str(path)

    return write
