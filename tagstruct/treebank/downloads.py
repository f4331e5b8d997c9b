"""Where public corpora are kept, and how a missing one is fetched from its publisher."""

import logging
import os
import shutil
from collections.abc import Iterable
from pathlib import Path

import nltk
import platformdirs

from tagstruct.errors import UserError

log = logging.getLogger(__name__)

GITHUB = "https://raw.githubusercontent.com"


def data_folder() -> Path:
    return Path(os.environ.get("TAGSTRUCT_DATA") or platformdirs.user_cache_dir("tagstruct")).expanduser()


def from_nltk(package: str) -> Path:
    """The folder of one of NLTK's corpora, downloaded if it is not there."""
    folder = data_folder() / "nltk_data" / "corpora" / package
    if not folder.is_dir():
        log.info("downloading NLTK's %s corpus to %s", package, folder)
        try:
            nltk.download(package, download_dir=str(folder.parents[1]), quiet=True, raise_on_error=True)
            if not folder.is_dir():  # NLTK leaves some corpora zipped
                shutil.unpack_archive(folder.with_suffix(".zip"), folder.parent)
        except (OSError, ValueError) as error:
            raise _failure(f"NLTK's {package} corpus", folder) from error
    return folder


def from_github(repository: str, commit: str, folder: Path, names: Iterable[str]) -> None:
    """Download those of a repository's files that `folder` lacks."""
    import pooch  # slow to import, and seldom needed

    for name in names:
        path = folder / name
        if not path.exists():
            url = f"{GITHUB}/{repository}/{commit}/{name}"
            try:
                pooch.retrieve(url, known_hash=None, fname=path.name, path=path.parent)
            except OSError as error:
                raise _failure(url, path) from error


def _failure(source: str, target: Path) -> UserError:
    return UserError(
        f"could not download {source} to {target}; "
        "check the connection, or point TAGSTRUCT_DATA or data.root at a copy"
    )
