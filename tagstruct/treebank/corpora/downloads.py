"""Where public corpora are kept, and how a missing one is fetched from its publisher."""

import hashlib
import logging
import os
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import platformdirs

from tagstruct.errors import UserError
from tagstruct.runtime.writing import write_file

log = logging.getLogger(__name__)

_FILES = "https://raw.githubusercontent.com"
_ARCHIVES = "https://github.com"
_NLTK_DATA = "nltk/nltk_data/5db857e6f7df11eabb5e5665836db9ec8df07e28"
_TIMEOUT = 60  # seconds without an answer
_BUSY = 429, 502, 503, 504
_RETRIES, _FIRST_WAIT = 6, 1.0  # These wait for a minute in all.
_REMEDY = "To do without, point TAGSTRUCT_DATA or data.root at a copy."


def data_folder() -> Path:
    return Path(os.environ.get("TAGSTRUCT_DATA") or platformdirs.user_cache_dir("tagstruct")).expanduser()


def from_nltk(package: str) -> Path:
    """The folder of one of NLTK's corpora, downloaded if it is not there."""
    folder = data_folder() / "nltk_data" / "corpora" / package
    if not folder.is_dir():
        name = f"packages/corpora/{package}.zip"
        url = f"{_server(_FILES)}/{_NLTK_DATA}/{name}"
        fetch_folder(url, _checksums()[f"nltk/nltk_data/{name}"], folder)
    return folder


def from_github(repository: str, commit: str, folder: Path, names: Iterable[str]) -> None:
    """Download those of a repository's files that `folder` lacks."""
    missing = [name for name in names if not (folder / name).exists()]
    if missing:
        log.info("downloading %d file(s) of %s to %s", len(missing), repository, folder)
    for name in missing:
        url, path = f"{_server(_FILES)}/{repository}/{commit}/{name}", folder / name
        with _downloaded(url, _checksums().get(f"{repository}/{name}"), path) as download:
            write_file(path, download.read_bytes())


def from_github_tag(repository: str, tag: str, folder: Path) -> None:
    """Download the files at the top of a repository, for when their names are not known beforehand."""
    url = f"{_server(_ARCHIVES)}/{repository}/archive/refs/tags/{tag}.zip"
    fetch_folder(url, None, folder, wanted=lambda name: name.count("/") == 1)


def fetch_folder(
    url: str, checksum: str | None, folder: Path, wanted: Callable[[str], bool] = lambda name: True
) -> None:
    """Make `folder` from a zip file of one folder. It appears only when it is whole."""
    log.info("downloading %s to %s", url, folder)
    with _downloaded(url, checksum, folder) as download, zipfile.ZipFile(download) as archive:
        unpacked = download.with_name("unpacked")
        archive.extractall(unpacked, [name for name in archive.namelist() if wanted(name)])
        [top] = unpacked.iterdir()
        if not folder.exists():  # Another job of a sweep may have been quicker.
            top.rename(folder)


@contextmanager
def _downloaded(url: str, checksum: str | None, target: Path) -> Iterator[Path]:
    """A checked download, in a hidden folder beside `target`. Any failure in the block names its cause."""
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".download-", dir=target.parent) as scratch:
            path = Path(scratch, "download")
            _download(url, path)
            if checksum:
                _verify(path, checksum)
            yield path
    except (OSError, ValueError, zipfile.BadZipFile) as error:
        raise UserError(f"could not download {url} to {target}: {error}\n{_REMEDY}") from error


def _verify(path: Path, checksum: str) -> None:
    algorithm, _, published = checksum.partition(":")
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, lambda: hashlib.new(algorithm, usedforsecurity=False))
    if digest.hexdigest() != published:
        raise ValueError("the hash of its contents does not match the published one")


def _download(url: str, path: Path) -> None:
    """A busy server is asked again, after the wait that it names or else after ever longer ones."""
    import requests
    from urllib3 import Retry

    retry = Retry(
        _RETRIES, connect=0, read=0, status_forcelist=_BUSY, backoff_factor=_FIRST_WAIT, raise_on_status=False
    )
    with requests.Session() as session:
        for scheme in ("http://", "https://"):
            session.mount(scheme, requests.adapters.HTTPAdapter(max_retries=retry))
        with session.get(url, timeout=_TIMEOUT, stream=True) as response, open(path, "wb") as file:
            response.raise_for_status()
            file.writelines(response.iter_content(1 << 16))


def _server(publisher: str) -> str:
    return os.environ.get("TAGSTRUCT_MIRROR", "").rstrip("/") or publisher


@cache
def _checksums() -> dict[str, str]:
    lines = Path(__file__).with_name("checksums.txt").read_text("utf-8").splitlines()
    return dict(line.split() for line in lines if line[0] != "#")
