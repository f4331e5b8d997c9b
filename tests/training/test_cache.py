"""What the stage cache serves again, and what it never does."""

import importlib
import os
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch

from tagstruct.training.cache import Cache, fingerprint

ALL = ["tagger", "retagger", "spines", "arcs", "labels", "full"]


def found(messages):
    return re.findall(r"(\w+): found in the cache", messages)


def test_a_changed_setting_retrains_its_stage_and_the_later_ones(train):
    assert found(train()) == []
    for setting, first in {
        "threads=2": None,
        "pruner.alpha=0.1": "full",
        "+features.full.arc.mine=[head.suffix1 + mod.tag]": "full",
        "+features.arcs.arc.mine=[head.suffix1 + mod.tag]": "arcs",
        "pruner.passes=2": "spines",
        "seed=1": "tagger",
    }.items():
        assert found(train(setting, "overwrite=true")) == (ALL[: ALL.index(first)] if first else ALL), setting


@pytest.mark.parametrize(
    ("name", "old", "new", "kept"),
    [
        ("train.mrg", "(NN bank)", "(NN tank)", []),
        ("dev.mrg", "(NP ", "(NX ", ALL[:-1]),
    ],
)
def test_changed_data_of_the_same_size_and_date_is_noticed(name, old, new, kept, train, weights):
    train()
    path, before = Path(name), os.stat(name)
    path.write_text(path.read_text().replace(old, new, 1))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert found(train()) == kept
    train("output=fresh", "cache=null")
    assert weights("out") == weights("fresh")


def test_a_damaged_entry_is_made_again(train, weights):
    train()
    for entry in Path("cache").glob("*.pt"):
        entry.write_bytes(entry.read_bytes()[:1000])
    messages = train("output=again")
    assert found(messages) == []
    assert "is damaged" in messages
    assert weights("again") == weights("out")


def test_of_jobs_that_need_an_entry_at_once_one_computes_it():
    jobs, computed = 4, []
    together = threading.Barrier(jobs)

    def fetch(number):
        together.wait()
        return Cache(Path("cache")).fetch("a" * 32, lambda _: computed.append(number) or {"by": number})[0]

    with ThreadPoolExecutor(jobs) as pool:
        states = list(pool.map(fetch, range(jobs)))
    assert len(computed) == 1
    assert states == [{"by": computed[0]}] * jobs


def test_a_full_cache_drops_its_oldest_entry_and_nothing_of_the_users():
    cache = Cache(Path("cache"), gigabytes=1e-3)
    cache.folder.mkdir()
    Path("cache/mine.pt").write_bytes(bytes(2_000_000))
    for age, key in enumerate("abc"):
        cache.fetch(key * 32, lambda _: {"weights": torch.zeros(100_000)})
        os.utime(f"cache/{key * 32}.pt", (age, age))
    assert sorted(path.name[:4] for path in cache.folder.glob("*.pt")) == ["bbbb", "cccc", "mine"]


def test_a_class_counts_with_its_bases_source_as_it_was_imported(monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    Path("cached_base.py").write_text("class Base: size = 1\n")
    Path("cached_child.py").write_text("from cached_base import Base\nclass Child(Base): pass\n")
    child = importlib.import_module("cached_child")
    before = fingerprint(child.Child)
    Path("cached_base.py").write_text("class Base: size = 22\n")
    assert fingerprint(child.Child) == before
    importlib.reload(importlib.import_module("cached_base"))
    assert fingerprint(importlib.reload(child).Child) != before


def test_a_class_counts_with_the_users_helpers(write, monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    write("my_model.py", "from my_sizes import WIDTH\n\nclass Mine:\n    width = WIDTH\n")
    digests = []
    for width in 1, 1, 20:
        write("my_sizes.py", f"WIDTH = {width}\n")
        digests.append(fingerprint(importlib.reload(importlib.import_module("my_model")).Mine))
    assert digests[0] == digests[1] != digests[2]
