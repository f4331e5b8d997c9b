"""Where a named model's files are: in a folder, in a zip file, on the Hugging Face hub, or in the package."""

import os
import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from tagstruct.errors import UserError, gist

Read = Callable[[str], bytes]
"""Gives one of a model's files, by its path in the model's folder."""

DESCRIPTION = "model.json"
BUNDLED = {"english": Path(__file__).with_name("english")}

HUB = "hf://"
_ON_THE_HUB = re.compile(r"(?P<repository>[\w.-]+/[\w.-]+)(?:@(?P<revision>\S+?))?/?", re.ASCII)
_TREEBANKS = {
    **dict.fromkeys(["Chinese", "German", "Indonesian", "Japanese", "Korean", "Spanish"], "GSD"),
    **{"Arabic": "PADT", "Dutch": "Alpino", "English": "EWT", "Finnish": "TDT", "French": "Sequoia"},
    **{"Hindi": "HDTB", "Hungarian": "Szeged", "Italian": "ISDT", "Polish": "PDB", "Portuguese": "Bosque"},
    **{"Russian": "SynTagRus", "Swedish": "Talbanken", "Turkish": "BOUN", "Ukrainian": "IU"},
}
_LARGEST_ARCHIVE, _LARGEST_DESCRIPTION = 4 * 10**9, 10**8  # bytes, when unpacked


@contextmanager
def opened(model: str | os.PathLike[str], afresh: bool = False) -> Iterator[Read]:
    """With `afresh`, a model on the hub is downloaded even if there is a copy."""
    name = os.fspath(model)
    path = Path(name).expanduser()
    if name.startswith(HUB):
        yield _on_the_hub(name, afresh)
    elif name in BUNDLED and not path.is_dir():
        yield in_folder(BUNDLED[name])
    elif path.is_file() and path.suffix.lower() == ".zip":
        try:
            archive = zipfile.ZipFile(path)
        except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
            raise UserError(f"{name} is not a whole zip file ({error}); copy it again") from error
        with archive:
            yield _in_archive(archive, name)
    elif (path / DESCRIPTION).is_file():
        yield in_folder(path)
    else:
        inner = path / "model"
        hint = f"did you mean {inner}?" if inner.is_dir() else "give a run's model folder"
        if not path.is_dir():
            hint += f", a .zip of one, {HUB}OWNER/NAME, or {' or '.join(BUNDLED)}"
        elif name in BUNDLED:
            hint += "; this folder hides the bundled model of that name, so run from another"
        if name.isalpha() and not path.exists():
            hint += (
                f". Only {' and '.join(BUNDLED)} is bundled; to train a language's model, name its treebank "
                f"in Universal Dependencies: tagstruct train data=ud data.treebank={_treebank_of(name)}"
            )
        cause = f"it has no {DESCRIPTION}" if path.exists() else "it does not exist"
        raise UserError(f"{path} is not a model: {cause}; {hint}")


def _treebank_of(language: str) -> str:
    language = language.capitalize()
    return f"{language}-{_TREEBANKS.get(language, 'NAME')}"


def short_name(model: str | os.PathLike[str]) -> str:
    """Without the folders that it is in. A run's model goes by the run's name."""
    if os.fspath(model).startswith(HUB):
        return os.fspath(model)
    path = Path(os.path.abspath(model))
    return (path.parent if path.name == "model" else path).name


def in_folder(folder: Path) -> Read:
    return lambda path: (folder / path).read_bytes()


def _in_archive(archive: zipfile.ZipFile, name: str) -> Read:
    """The model nearest the top. Members are read into memory as it asks for them, and none goes to disk."""
    members = {PurePosixPath(info.filename.replace("\\", "/")): info for info in archive.infolist()}
    found = sorted((len(path.parts), path) for path in members if path.name == DESCRIPTION)
    if not found:
        raise UserError(f"{name} is not a model: it has no {DESCRIPTION}; make it of a run's model folder")
    (depth, description), *others = found
    if others and others[0][0] == depth:
        raise UserError(
            f"{name} holds several models, such as {description} and {others[0][1]}; zip just one"
        )
    folder = description.parent
    size = sum(info.file_size for path, info in members.items() if path.is_relative_to(folder))
    if size > _LARGEST_ARCHIVE or members[description].file_size > _LARGEST_DESCRIPTION:
        raise UserError(
            f"{name} is over the limit of {_LARGEST_ARCHIVE // 10**9} GB when unpacked, or of "
            f"{_LARGEST_DESCRIPTION // 10**6} MB for {DESCRIPTION}; unzip it and name the folder"
        )

    def read(path: str) -> bytes:
        if (info := members.get(folder / path)) is None:
            raise KeyError(path)
        if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) or info.flag_bits & 1:
            # Python cannot bound what the other methods unpack to.
            raise UserError("it has a password, or an unusual compression; unzip it and name the folder")
        with archive.open(info) as member:
            return member.read(info.file_size)

    return read


def _on_the_hub(name: str, afresh: bool) -> Read:
    """Only the files that the model names are fetched, and all from one commit."""
    from huggingface_hub import hf_hub_download as download
    from huggingface_hub.errors import RepositoryNotFoundError

    if not (match := _ON_THE_HUB.fullmatch(name.removeprefix(HUB))):
        raise UserError(f"{name} is not a model's name; write {HUB}OWNER/NAME, with any @REVISION after it")

    def fetch(path: str, revision: str | None) -> Path:
        try:
            return Path(download(match["repository"], path, revision=revision, force_download=afresh))
        except RepositoryNotFoundError as error:  # The hub says the same of one that is private or gated.
            remedy = "check its name, or if it is private or gated, log in with `hf auth login`"
            raise UserError(f"could not get {path} of {name}: {remedy}") from error
        except Exception as error:  # Which library its network errors are from depends on its version.
            raise UserError(f"could not get {path} of {name}: {gist(error)}") from error

    # The hub's own addresses write `refs/pr/1` as `refs%2Fpr%2F1`, and the library encodes it again.
    commit = fetch(DESCRIPTION, match["revision"] and unquote(match["revision"])).parent.name
    return lambda path: fetch(path, commit).read_bytes()
