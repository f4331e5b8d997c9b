"""No command replaces or deletes a file that it did not write, unless the user names it as the output."""

import errno
import os
import shutil
from pathlib import Path

import pytest

from tagstruct import UserError, load
from tagstruct.training.cache import Cache
from tagstruct.training.run import tracking

MINE = '{"data": "mine", "model": "mine", "format": 1, "history": []}\n'


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def intact(files):
    return all(path.read_bytes() == content for path, content in files.items())


@pytest.fixture
def finished(tag_model):
    """A finished run in `out`, and the names of its files."""
    shutil.copytree(tag_model.parent, "out")
    return sorted(path.relative_to("out").as_posix() for path in contents("out"))


@pytest.mark.parametrize("overwrite", ["overwrite=false", "overwrite=true"])
def test_a_users_file_under_any_of_our_names_is_refused_before_training(train, write, finished, overwrite):
    assert {"config.json", "metrics.json", "heads.yaml", "model/model.json"} < set(finished)
    for name in [*finished, "model"]:
        shutil.rmtree("out")
        path = Path(write(f"out/{name}", MINE))
        assert f"out/{name} is in the way" in train(overwrite, status=1)
        assert path.read_text() == MINE and not Path("cache").exists()


@pytest.mark.parametrize("overwrite", ["overwrite=false", "overwrite=true"])
def test_every_command_leaves_a_folder_of_users_files_intact(
    train, tagstruct, write, finished, tag_model, overwrite
):
    for name in [*finished, "multirun.yaml", "wandb/run.json", "parsed.partial"]:
        write(f"out/{name}", MINE)
    write("sweep/report.html", MINE)
    shutil.copytree(tag_model.parent, "sweep/run")
    before = contents("out") | contents("sweep")
    assert "is in the way" in train(overwrite, "logger=wandb", status=1)
    assert "multirun.yaml is in the way" in train(overwrite, "-m", "seed=1,2", status=1)
    assert "report.html is in the way" in tagstruct("report", "sweep", status=1)
    bad = write("bad.mrg", "(NP (NN tea))\n(NP")
    assert "parsed.2.partial" in tagstruct("parse", tag_model, bad, "-o", "out/parsed", status=1)
    assert intact(before)


def test_a_users_other_files_outlive_every_run(train, write):
    for name in ("model/net.py", "model/data/train.mrg", "notes", ".model.old/a", ".config.json.partial"):
        write(f"out/{name}", MINE)
    before = contents("out")
    train()
    train()
    train("seed=1", "overwrite=true")
    assert intact(before) and load("out/model").output == "trees"


def test_our_files_are_the_users_once_they_are_changed(train, finished):
    for name in finished:
        if name.endswith((".yaml", ".safetensors")):
            path = Path("out", name)
            ours = path.read_bytes()
            path.write_bytes(edited := ours.replace(b"left", b"right") + b"# mine\n")
            assert "is in the way" in train("overwrite=true", status=1)
            assert path.read_bytes() == edited
            path.write_bytes(ours)


def test_edited_head_rules_may_be_used_where_they_lie(train, finished):
    heads = Path("out/heads.yaml")
    heads.write_text(edited := heads.read_text().replace("left", "right"))
    train("overwrite=true", "grammar.heads=out/heads.yaml")
    assert heads.read_text() == edited


def test_a_run_whose_model_was_deleted_is_still_ours(train, finished):
    shutil.rmtree("out/model")
    before = Path("out/heads.yaml").read_text()
    train("grammar.heads=induced")
    assert Path("out/heads.yaml").read_text() != before


def test_the_model_may_be_a_link_to_another_disk(train):
    Path("out").mkdir()
    Path("disk").mkdir()
    Path("out/model").symlink_to("../disk")
    train()
    train()
    assert Path("out/model").is_symlink() and load("disk").output == "trees"


def test_a_report_replaces_only_its_own_unedited_page(tagstruct, finished, monkeypatch):
    page = Path("out/report.html")
    tagstruct("report", "out")
    tagstruct("report", "out")
    ours = page.read_text()
    page.write_text(edited := ours.replace("</body>", "My notes</body>"))
    assert "report.html is in the way" in tagstruct("report", "out", status=1)
    with monkeypatch.context() as disk:
        disk.setattr("os.fsync", failing(errno.ENOSPC))
        assert "report.html: No space" in tagstruct("report", "out", "-o", page, status=1)
    assert page.read_text() == edited


def test_a_users_run_json_is_kept(write):
    path, key = Path("wandb/run.json"), f"{'a' * 32} None None"
    assert tracking._run_id(path, key) == tracking._run_id(path, key) != tracking._run_id(path, key + "!")
    path.write_text(MINE)
    with pytest.raises(UserError, match=r"run\.json is in the way"):
        tracking._run_id(path, key)
    assert path.read_text() == MINE


def failing(number):
    def fail(*arguments):
        raise OSError(number, os.strerror(number))

    return fail


@pytest.mark.filterwarnings("ignore:flock not supported")
def test_a_lone_job_does_not_wait_on_a_file_system_without_flock(train, on_message, monkeypatch):
    monkeypatch.setattr("fcntl.flock", failing(errno.ENOSYS))
    with on_message("waiting for another job", lambda: pytest.fail("there is no other job")):
        train()
        assert "found in the cache" in train()


def test_a_file_system_that_refuses_locks_is_named(monkeypatch):
    monkeypatch.setattr("fcntl.flock", failing(errno.ENOLCK))
    with pytest.raises(UserError, match="cache: No locks available; set cache=FOLDER"):
        Cache(Path("cache")).fetch("a" * 32, lambda _: {})
