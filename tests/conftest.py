"""Fixtures for small files and models, and for the public treebanks that are not part of the repository."""

import gc
import math
import os
import pickle
import sys
from pathlib import Path

import pytest
import torch
from filelock import FileLock
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.hydra import Hydra
from omegaconf import OmegaConf

from tagstruct import cli, load
from tagstruct.conf_folder import CONF
from tagstruct.grammar import HeadRules, extract
from tagstruct.text.detokenising import detokenised
from tagstruct.treebank import Sentence, read
from tagstruct.treebank.formats.conllu import format_conllu
from tagstruct.treebank.spelling import canonical_words

DEMO = Path(__file__).parents[1] / "tagstruct/treebank/demo"
BRIEFLY = ["cache=null", "threads=1", "tagger.folds=0", "pruner.folds=0", "pruner.passes=1", "model.passes=1"]


def pytest_collection_modifyitems(items):
    """A test with `cuda` in its name needs a GPU.

    Those go last, so that one worker gets all the charts' other tests, and compiles what they share once.
    """
    items.sort(key=lambda item: "cuda" in item.name)
    for item in items:
        if "cuda" in item.name and not torch.cuda.is_available():
            item.add_marker(pytest.mark.skip(reason="needs a GPU"))


def pytest_collection_finish():
    """The collector would otherwise search the libraries' million objects again and again."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """No test, and no process that it starts, writes to the user's cache folder."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session", autouse=True)
def compose_once():
    """Composing is a third of a small job, and hundreds of jobs read and merge the same files of conf/."""
    load, merge, mode = OmegaConf.load, ConfigLoaderImpl._compose_config_from_defaults_list, Hydra.get_mode
    pickles = {}

    def once(key, make):
        if key not in pickles:
            pickles[key] = pickle.dumps(make())
        return pickle.loads(pickles[key])

    def load_once(file):
        is_ours = hasattr(file, "read") and Path(getattr(file, "name", "")).is_relative_to(CONF)
        return once(file.name, lambda: load(file)) if is_ours else load(file)

    def merge_once(self, defaults, repo):
        if any(source.scheme() == "file" and Path(source.path) != CONF for source in repo.get_sources()):
            return merge(self, defaults, repo)
        return once(repr([vars(default) for default in defaults]), lambda: merge(self, defaults, repo))

    def get_mode(self, config_name, overrides):
        """Hydra composes once more to see if it is a sweep. Only an experiment or its own keys make one."""
        may_sweep = config_name != "train" or any("experiment" in key or "hydra" in key for key in overrides)
        return mode(self, config_name, overrides) if may_sweep else None

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(OmegaConf, "load", staticmethod(load_once))
        patch.setattr(ConfigLoaderImpl, "_compose_config_from_defaults_list", merge_once)
        patch.setattr(Hydra, "get_mode", get_mode)
        yield


@pytest.fixture(autouse=True)
def forget_users_modules(tmp_path_factory, monkeypatch):
    """Several tests write a `my_scorer.py` of their own, and import it."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    before = set(sys.modules)
    yield
    for name in set(sys.modules) - before:
        if str(tmp_path_factory.getbasetemp()) in repr(vars(sys.modules[name] or sys).get("__spec__")):
            del sys.modules[name]


@pytest.fixture
def scoring_what_was_learned(monkeypatch):
    """For a test of whether a model can fit its training sentences. Users never get such a score."""
    monkeypatch.setattr("tagstruct.training.learned._MUCH", math.inf)


@pytest.fixture(scope="session")
def briefly():
    """The settings that make training as short as it can be."""
    return BRIEFLY


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A function from `tag`, `mst1` or `mst2` to the folder of such a model, which no test may change.

    Each is trained once, for all workers, on 60 sentences of the demo treebank.
    """
    shared = tmp_path_factory.getbasetemp()
    shared = shared.parent if "PYTEST_XDIST_WORKER" in os.environ else shared

    def model(name):
        output = shared / f"trained-{name}"
        with FileLock(f"{output}.lock"):
            if not output.exists():
                data = ["data=files", f"data.train=[{DEMO / 'dev.mrg'},{DEMO / 'test.mrg'}]"]
                dev = output.with_suffix(".mrg")
                dev.write_bytes(b"".join((DEMO / "train.mrg").read_bytes().splitlines(True)[:30]))
                settings = [*data, f"data.dev={dev}", f"model={name}", f"output={output}"]
                assert cli.main(["train", *settings, *BRIEFLY]) == 0
        return output / "model"

    return model


@pytest.fixture(scope="session")
def tag_model(trained):
    return trained("tag")


@pytest.fixture(scope="session")
def mst2_model(trained):
    return trained("mst2")


@pytest.fixture(scope="session")
def tag_parser(tag_model):
    return load(tag_model)


@pytest.fixture(scope="session")
def mst2_parser(mst2_model):
    return load(mst2_model)


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    """The folder of a BERT with random weights, which takes 24 pieces at once. Most pieces are letters."""
    from transformers import BertConfig, BertModel, BertTokenizer

    letters = [chr(code) for code in range(33, 127)]
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "the", "don", *letters]
    pieces += [f"##{letter}" for letter in letters]
    folder = tmp_path_factory.mktemp("encoder")
    BertTokenizer({piece: i for i, piece in enumerate(pieces)}, do_lower_case=False).save_pretrained(folder)
    sizes = {"hidden_size": 32, "intermediate_size": 48, "num_attention_heads": 2, "num_hidden_layers": 3}
    config = BertConfig(vocab_size=len(pieces), max_position_embeddings=26, initializer_range=0.2, **sizes)
    torch.manual_seed(0)
    BertModel(config).save_pretrained(folder)
    return folder


@pytest.fixture
def tagstruct(capsys):
    """A function that runs a command, checks its exit status, and returns its output or its error."""

    def run(*argv, status=0):
        capsys.readouterr()
        returned = cli.main(list(map(str, argv)))
        captured = capsys.readouterr()
        assert returned == status, captured.err
        return captured.err if status else captured.out

    return run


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


UNIVERSAL_TAGS = {
    **{"NN": "NOUN", "VB": "VERB", "MD": "AUX", "JJ": "ADJ", "RB": "ADV", "DT": "DET", "IN": "ADP"},
    **{"PR": "PRON", "CD": "NUM", "CC": "CCONJ", "TO": "PART", "PO": "PART"},
}
FEATURES = {"NN": "Number=Sing", "NNS": "Number=Plur", "VBD": "Tense=Past", "VBZ": "Person=3|Tense=Pres"}
RELATIONS = {"PUNCT": "punct", "DET": "det", "ADJ": "amod", "ADV": "advmod", "ADP": "obl", "NUM": "nummod"}
LEMMAS = {"n't": "not", "is": "be", "was": "be", "were": "be", "'m": "be", "'re": "be", "'ll": "will"}


def in_every_column(sentence):
    """A tree of the demo treebank with the columns and raw text of Universal Dependencies, by crude rules."""
    heads = extract(sentence.tree, HeadRules.collins()).heads
    tags = [UNIVERSAL_TAGS.get(tag[:2], "X") if tag[0].isalpha() else "PUNCT" for tag in sentence.tags]
    text, spans = detokenised(canonical_words(sentence.words))
    words = tuple(text[start:end] for start, end in spans)

    def lemma(word, tag):
        ending = {"NNS": "s", "VBZ": "s", "VBD": "ed"}.get(tag, "")
        return word if tag == "NNP" else LEMMAS.get(word, word.lower().removesuffix(ending) or word)

    def relation(m, head):
        if tags[m - 1] in ("NOUN", "PRON") and head and tags[head - 1] == "VERB":
            return "nsubj" if m < head else "obj"
        return RELATIONS.get(tags[m - 1], "dep") if head else "root"

    return Sentence(
        words,
        tuple(tags),
        fine_tags=sentence.tags,
        lemmas=tuple(map(lemma, words, sentence.tags)),
        morphology=tuple(FEATURES.get(tag, "_") for tag in sentence.tags),
        heads=heads,
        relations=tuple(relation(m, head) for m, head in enumerate(heads, 1)),
        offsets=tuple(spans),
    )


@pytest.fixture(scope="session")
def universal_model(tmp_path_factory, universal):
    """A model that takes raw text and gives every column, trained once for all workers."""
    shared = tmp_path_factory.getbasetemp()
    output = (shared.parent if "PYTEST_XDIST_WORKER" in os.environ else shared) / "trained-universal"
    with FileLock(f"{output}.lock"):
        if not output.exists():
            data = [f"data.{split}={universal / split}.conllu" for split in ("train", "dev")]
            assert cli.main(["train", "data=files", *data, f"output={output}", *BRIEFLY]) == 0
    return output / "model"


@pytest.fixture(scope="session")
def universal(tmp_path_factory):
    """The folder of the demo treebank's splits as CoNLL-U, such as `train.conllu`."""
    folder = tmp_path_factory.mktemp("universal")
    for split in ("train", "dev", "test"):
        tables = (format_conllu(in_every_column(sentence)) for sentence in read(DEMO / f"{split}.mrg"))
        (folder / f"{split}.conllu").write_text("".join(tables), "utf-8")
    return folder
