"""A model as a zip file and from a hub, and its card."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from unittest.mock import ANY

import pytest
import yaml

from tagstruct import UserError, __version__, load
from tagstruct.models import sources
from tagstruct.models.card import markdown

WORDS = [["She", "opened", "the", "door", "."]]
RELEASED = Path(__file__).parents[1] / "release/0.2/runs"


def files_of(model):
    return {
        path.relative_to(model).as_posix(): path.read_bytes() for path in model.rglob("*") if path.is_file()
    }


def zipped(path, members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", method, compresslevel=1) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


@pytest.mark.parametrize("prefix", ["", "model/", "./my run/model/", "model\\"])
def test_a_zip_of_the_folder_or_of_its_files(tag_model, tag_parser, tmp_path, prefix):
    members = {prefix + name: content for name, content in files_of(tag_model).items()}
    others = {"__MACOSX/._model.json": "", f"{prefix}teacher/model/model.json": "", "../../escaped": "x"}
    (tmp_path / "a/b").mkdir(parents=True)
    path = zipped(tmp_path / "a/b/Model.ZIP", members | others)
    assert list(load(path).parse(WORDS)) == list(tag_parser.parse(WORDS))
    assert [file for file in tmp_path.rglob("*") if file.is_file()] == [path]


def test_a_bad_archive_is_refused_by_its_cause(tag_model, tmp_path, monkeypatch):
    members, path = files_of(tag_model), tmp_path / "m.zip"

    def refusal(*arguments):
        with pytest.raises(UserError) as caught:
            load(zipped(path, *arguments) if arguments else path)
        return str(caught.value)

    assert "it has no model.json" in refusal({"a.txt": ""})
    assert "several models" in refusal({"a/model.json": "", "b/model.json": ""})
    assert "is missing" in refusal({"model.json": members["model.json"]})
    assert "unusual compression" in refusal({"model.json": members["model.json"]}, zipfile.ZIP_BZIP2)
    whole = zipped(path, members).read_bytes()
    path.write_bytes(whole[: len(whole) // 2])
    assert "not a whole zip file" in refusal()
    path.write_bytes(whole[:200] + bytes(50) + whole[250:])
    assert "damaged" in refusal()
    monkeypatch.setattr(sources, "_LARGEST_ARCHIVE", 1000)
    assert "over the limit" in refusal(members)


def test_a_zip_may_teach_and_be_described(tagstruct, tag_model, briefly, write, tmp_path):
    path = zipped(tmp_path / "mine.zip", files_of(tag_model))
    text = f"data.unlabelled={write('a.tok', 'She opened the old door .')}"
    tagstruct("train", *briefly, f"teacher={path}", text, f"output={tmp_path}/out")
    assert "that a teacher model labelled" in tagstruct("info", tmp_path / "out/model")
    assert "# mine\n" in tagstruct("info", path)


def test_a_users_folder_wins_over_a_bundled_name(tag_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("english").mkdir()
    with pytest.raises(UserError, match="hides the bundled model"):
        load("english")
    shutil.copytree(tag_model, "english", dirs_exist_ok=True)
    assert load("english").output == "trees"


def test_a_model_from_a_hub_is_then_in_its_cache(tag_model, tmp_path):
    files, commit, fetched = files_of(tag_model), "c" * 40, []

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            _, owner, name, _, revision, path = self.path.split("/", 5)
            is_there = (owner, name) == ("us", "demo") and revision in ("main", "refs%2Fpr%2F1", commit)
            content = files.get(path) if is_there else None
            self.send_response(404 if content is None else 200)
            headers = {"X-Error-Code": "RepoNotFound", "Content-Length": 0}
            if content is not None:
                headers = {
                    "X-Repo-Commit": commit,
                    "ETag": hashlib.sha1(content).hexdigest(),
                    "Content-Length": len(content),
                }
            for key, value in headers.items():
                self.send_header(key, str(value))
            self.end_headers()
            return content or b""

        def do_GET(self):
            fetched.append(self.path)
            self.wfile.write(self.do_HEAD())

        def log_message(self, *_):
            pass

    # The library reads its settings as it is imported, so it gets a process of its own.
    program = f"""
import pathlib, tagstruct, huggingface_hub
def tree(name):
    try: print(next(tagstruct.load(name).parse({WORDS})).tree.label())
    except tagstruct.UserError as error: print(error)
for name in "hf://us/demo", "hf://us/none", "hf://demo", "hf://us/demo@refs%2Fpr%2F1": tree(name)
[*pathlib.Path({str(tmp_path)!r}).glob("**/snapshots/*/full/*")][0].write_bytes(b"damaged")
tree("hf://us/demo")
huggingface_hub.constants.HF_HUB_OFFLINE = True
tree("hf://us/demo")
"""
    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        ours = {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HOME": str(tmp_path),
            "no_proxy": "127.0.0.1",
        }
        environment = {key: value for key, value in os.environ.items() if not key.startswith("HF_")} | ours
        done = subprocess.run(
            [sys.executable, "-c", program], env=environment, capture_output=True, text=True
        )
        server.shutdown()
    first, missing, misspelt, revised, mended, offline = done.stdout.splitlines()
    assert first == revised == mended == offline == "TOP"
    assert "could not get model.json of hf://us/none" in missing and "hf auth login" in missing
    assert "hf://OWNER/NAME" in misspelt
    assert len([path for path in fetched if "/tagger/" in path]) == 2  # Only the damage brought it again.


def test_a_card_says_what_was_given_as_text(tagstruct, briefly, universal, tmp_path):
    data = "data=files", f"data.train={universal}/dev.conllu", f"data.dev={universal}/test.conllu"
    given = "card.language=no", "card.licence='CC BY 4.0'", "card.notes='# <b>Ours</b> | [x](y)'"
    tagstruct("train", *briefly, *data, *given, f"output={tmp_path}/mine")
    card = tagstruct("info", tmp_path / "mine/model")
    metadata, body = card.split("---\n")[1], card.split("---\n", 2)[2]
    assert yaml.safe_load(metadata).items() >= {"language": "no", "license": "cc-by-4.0"}.items()
    las = json.loads((tmp_path / "mine/metrics.json").read_bytes())["dev"]["las"]
    for text in (
        "# mine\n",
        "lemmas, dependencies",
        "30 sentences",
        "of dev.conllu",
        f"| las | {las:.2f} |",
        f"| {__version__} |",
    ):
        assert text in body
    assert r"\# \<b\>Ours\</b\> \| \[x\](y)" in body
    assert str(universal) not in (tmp_path / "mine/model/model.json").read_text()


def test_a_card_says_what_it_can_of_a_released_model(tagstruct):
    card = tagstruct("info", RELEASED / "raw_text/model")
    assert all(
        text in card
        for text in ("words, parts of speech, features, lemmas, dependencies", "| 0.2 |", "not recorded")
    )
    card = tagstruct("info", Path(__file__).with_name("format_1") / "tag")
    assert "parts of speech, phrases" in card and "| 0.1 |" in card


@pytest.mark.parametrize(
    ("given", "heading"),
    [
        ({"language": "pt-BR", "licence": "CC BY-NC-SA 2.5"}, {"language": "pt", "license": "other"}),
        ({"language": "Old French", "licence": "LGPL-LR"}, {"license": "lgpl-lr"}),
    ],
)
def test_a_cards_heading_has_only_what_the_hub_takes(tag_model, given, heading):
    description = json.loads((tag_model / "model.json").read_bytes())
    _, metadata, body = markdown("mine", description | {"card": given}, 1).split("---\n", 2)
    assert yaml.safe_load(metadata) == heading | {"library_name": "tagstruct", "pipeline_tag": ANY}
    assert given["language"] in body


def test_a_language_that_is_not_bundled(tagstruct):
    assert "tagstruct train data=ud data.treebank=French-Sequoia" in tagstruct("parse", "french", status=1)
