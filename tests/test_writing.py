"""Files and folders are replaced whole or not at all, and nothing else is touched."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tagstruct import UserError
from tagstruct.runtime import writing


def contents(folder):
    return {p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


@pytest.fixture
def full_disk(monkeypatch):
    def fail(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", fail)


def test_a_file_keeps_its_link_and_its_permissions(tmp_path):
    real, link = tmp_path / ("é" * 125), tmp_path / "link"
    real.write_bytes(b"old")
    real.chmod(0o600)
    link.symlink_to(real)
    writing.write_file(link, b"new")
    assert link.is_symlink() and real.stat().st_mode & 0o777 == 0o600
    assert contents(tmp_path) == {real.name: b"new", "link": b"new"}


def test_a_full_disk_leaves_the_old_contents_and_names_the_target(tmp_path, write, full_disk):
    page = Path(write("page", "old"))
    with pytest.raises(OSError, match="No space") as caught:
        writing.write_file(page, b"new")
    assert caught.value.filename == str(page)
    for folder in (tmp_path, tmp_path / "new"):
        with pytest.raises(OSError, match="No space"):
            writing.write_folder(folder, {"page": b"new", "a/b": b"new"}, ours=["page"])
    assert os.listdir(tmp_path) == ["page"] and page.read_bytes() == b"old"


@pytest.mark.parametrize("linked", [False, True])
def test_a_folder_loses_only_our_files(tmp_path, write, linked):
    folder = tmp_path / "model"
    if linked:
        folder.symlink_to(tmp_path / "elsewhere")
    first = {"index": b"1", "a/weights": b"1", "b/weights": b"1", "c/d/weights": b"1"}
    writing.write_folder(folder, first, ours=[])
    theirs = {"notes": b"n", "a/notes": b"n", "b/deep/notes": b"n"}
    for name, content in theirs.items():
        write(f"model/{name}", content)
    outside = write("outside", "mine")
    second = {"index": b"2", "a/weights": b"2", "e/weights": b"2"}
    writing.write_folder(folder, second, ours=[*first, "../outside", outside, "b", "."])
    assert contents(folder) == second | theirs
    assert sorted(os.listdir(folder)) == ["a", "b", "e", "index", "notes"]
    assert folder.is_symlink() == linked and Path(outside).exists()


@pytest.mark.parametrize(
    ("theirs", "named"),
    [("m", "m"), ("m/a", "m/a"), ("m/a/weights", "m/a/weights"), ("m/a/weights/notes", "m/a/weights")],
)
def test_a_file_in_the_way_is_refused_by_name(tmp_path, write, theirs, named):
    write(theirs, "mine")
    with pytest.raises(UserError, match=f"/{named} is in the way"):
        writing.write_folder(tmp_path / "m", {"index": b"", "a/weights": b""}, ours=["index"])
    assert contents(tmp_path) == {theirs: b"mine"}


def test_ctrl_c_between_two_renames_does_not_mix_old_and_new(tmp_path, monkeypatch):
    writing.write_folder(tmp_path, {"a": b"1", "b": b"1"}, ours=[])
    replace = Path.replace

    def interrupted(source, target):
        replace(source, target)
        if target.name == "a":
            raise KeyboardInterrupt

    monkeypatch.setattr(Path, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        writing.write_folder(tmp_path, {"a": b"2", "b": b"2"}, ours=["a", "b"])
    assert contents(tmp_path) == {"a": b"2", "b": b"2"}


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_no_draft(tmp_path, write, number):
    program = f"""
import pathlib, signal
from tagstruct.runtime import writing
signal.signal({number:d}, signal.SIG_DFL)
with writing.tidy_if_terminated(), writing.replacing(pathlib.Path({write("out", "old")!r})):
    signal.raise_signal({number:d})
"""
    assert subprocess.run([sys.executable, "-c", program]).returncode == -number
    assert contents(tmp_path) == {"out": b"old"}


def test_a_seal_shows_any_edit_but_that_of_line_ends(write):
    def holds(text):
        return writing.is_sealed(Path(write("file", text)), "# {}")

    text = writing.sealed("a: é\r\n\n", "# {}")
    assert holds(text) and holds(text.replace("\n", "\r\n"))
    assert not any(map(holds, ["", "a: é\n", text + "b\n", "# b\n" + text, text.replace("é", "e"), b"\xff"]))
