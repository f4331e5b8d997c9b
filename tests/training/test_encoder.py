"""Parsers over a pretrained encoder, for which a tiny one with random weights stands in."""

import json
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from safetensors.torch import load_file, save_file

from tagstruct import load
from tagstruct.treebank import read

ON_ITS_OWN_SENTENCES = "data.dev=train.mrg", "model.passes=20", "optimizer.lr=2e-2", "encoder.dropout=0"


@pytest.fixture
def neural(tiny_encoder):
    """The settings of a small network."""
    sizes = "encoder.size=48", "+encoder.scorer.size=32", "+encoder.scorer.small_size=16"
    return "encoder=pretrained", f"encoder.name={tiny_encoder}", *sizes, "model.batch_tokens=60"


def metrics(output="out"):
    return json.loads(Path(output, "metrics.json").read_text())


def heads(parser, sentences, **options):
    return [result.heads for result in parser.parse(sentences, **options)]


@pytest.mark.parametrize("model", ["tag", "mst1", "mst2"])
@pytest.mark.usefixtures("scoring_what_was_learned")
def test_every_model_learns_as_one_group_and_parses_as_it_did_in_training(train, neural, tagstruct, model):
    train(*neural, *ON_ITS_OWN_SENTENCES, f"model={model}")
    found = metrics()
    assert list(found["history"]) == ["network"]
    assert found["dev"]["uas"] > 85
    gold = list(read("train.mrg"))
    tagstruct("parse", "out/model", "train.mrg", "-o", "parsed")
    if model == "tag":
        scores = json.loads(tagstruct("evaluate", "train.mrg", "parsed", "--json"))
        assert scores["f1"] == pytest.approx(found["dev"]["f1"], abs=0.01)
    parser = load("out/model")
    accurate, fast = (sum(heads(parser, gold, setting=setting), ()) for setting in ("accurate", "fast"))
    assert sum(a == b for a, b in zip(accurate, fast, strict=True)) >= 0.75 * len(fast)


def test_a_saved_model_is_whole_and_does_all_that_a_linear_one_does(train, neural, tiny_encoder, tagstruct):
    shutil.copytree(tiny_encoder, "encoder")
    train(*(setting for setting in neural if "name" not in setting), "encoder.name=encoder", "model.passes=3")
    shutil.rmtree("encoder")
    assert {path.suffix for path in Path("out/model").rglob("*.*")} == {".json", ".safetensors"}
    parser, sentences = load("out/model"), list(read("dev.mrg"))

    [first, *_] = parser.parse(sentences, k=3, probabilities=True)
    ranked = [first, *first.alternatives]
    assert len({str(result.tree) for result in ranked}) == 3
    assert ranked[0].log_probability >= ranked[1].log_probability >= ranked[2].log_probability
    assert all(0 <= probability <= 1 for probability in first.probabilities)

    assert heads(parser, sentences * 40, threads=2) == heads(parser, sentences * 40, threads=1)
    assert heads(pickle.loads(pickle.dumps(parser)), sentences) == heads(parser, sentences)
    shards = [tagstruct("parse", "out/model", "dev.mrg", "--shard", f"{i}/2") for i in (1, 2)]
    assert "".join(shards) == tagstruct("parse", "out/model", "dev.mrg")

    odd = [["\u200b"], ["the", "\u00ad", "[SEP]", "x" * 300], ["the", "dog", ","] * 150]
    assert [len(row) for row in heads(parser, odd)] == [1, 4, 450]
    assert "Only the linear scorer" in tagstruct("explain", "out/model", "The dog barked .", status=1)


def test_a_sweep_encodes_once_and_is_logged_and_reported(train, neural, tagstruct):
    messages = train(*neural, "optimizer.lr=1e-3,2e-3", "logger=wandb", "-m")
    assert messages.count("30 sentences encoded") == messages.count("0 sentences encoded, 30 found") == 1
    assert len(list(Path("out").glob("*/wandb/offline-run-*"))) == 2
    tagstruct("report", "out")
    assert "optimizer.lr=0.002" in Path("out/report.html").read_text()


@pytest.mark.parametrize("finetune", [False, True])
def test_an_interrupted_job_goes_on_to_the_same_weights(train, neural, weights, on_message, finetune):
    def interrupt():
        raise KeyboardInterrupt

    settings = *neural, f"encoder.finetune={finetune}", "model.passes=2", "optimizer.accumulate=2"
    train(*settings, "output=undisturbed", "cache=null")
    with on_message("network, pass 1", interrupt):
        train(*settings, status=130)
    assert "going on from a checkpoint" in train(*settings)
    assert weights("out") == weights("undisturbed")


@pytest.mark.parametrize("backend", ["numba", "tensor"])
@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_fine_tuning_moves_the_encoder_at_its_own_rate(train, neural, tiny_encoder, device, backend):
    place = f"device={device}", f"backend={backend}"
    train(*neural, *place, "encoder.finetune=true", "encoder.finetune_lr=1e-5", "model.passes=2")
    name = "encoder.layer.0.output.dense.weight"
    before = load_file(tiny_encoder / "model.safetensors")[name]
    after = load_file("out/model/encoder/weights.safetensors")[f"transformer.model.{name}"]
    assert 0 < (after - before).abs().max() < 3e-4
    sentences = list(read("dev.mrg"))
    on_cpu, on_device = load("out/model"), load("out/model", device, backend=backend)
    pairs = zip(heads(on_cpu, sentences), heads(on_device, sentences), strict=True)
    assert sum(one == other for one, other in pairs) >= len(sentences) - 1


def test_a_part_can_be_left_unscored(train, neural):
    scorer = "+model.components.full.scorer={type: network, without: [sibling, grandchild]}"
    train(*neural, scorer)
    scored = {
        name.split(".")[2] for name in load_file("out/model/full/weights.safetensors") if "networks" in name
    }
    assert "arc" in scored
    assert not scored & {"sibling", "grandchild"}


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("encoder.name=./no/such/folder", "cannot load the encoder './no/such/folder'"),
        ("encoder.name=.", "cannot load the encoder '.'"),
        ("encoder.depths=[8]", "encoder.depths must be a list of numbers from 0 to 1"),
        ("encoder.finetune=maybe", "encoder.finetune must be true or false"),
        ("optimizer=mira", "needs the linear scorer"),
    ],
)
def test_a_bad_setting_gets_a_short_message_before_any_training(train, neural, setting, message):
    others = [other for other in neural if other.partition("=")[0] != setting.partition("=")[0]]
    messages = train(*others, setting, status=1)
    assert message in messages
    assert "training on" not in messages
    assert len(messages.splitlines()[-1]) < 400


def test_an_encoder_that_brings_its_own_code_is_refused(train, write):
    config = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config", "AutoModel": "own.Model"}}
    write("own/config.json", json.dumps(config))
    write("own/own.py", "open('ran', 'w')")
    assert "cannot load the encoder" in train("encoder=pretrained", "encoder.name=own", status=1)
    assert not Path("ran").exists()


def test_without_transformers_the_message_says_how_to_install_it(train, neural, monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    assert 'pip install ".[neural]"' in train(*neural, status=1)


def test_a_linear_model_never_imports_transformers(tag_model):
    program = (
        "import sys, tagstruct, tagstruct.training.run.job\n"
        "list(tagstruct.load(sys.argv[1]).parse([['Hello']]))\n"
        "assert not {'transformers', 'tokenizers'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program, tag_model], check=True)


def test_other_weights_under_the_same_name_are_not_found_in_the_cache(train, neural, tiny_encoder):
    shutil.copytree(tiny_encoder, "encoder")
    settings = *(setting for setting in neural if "name" not in setting), "encoder.name=encoder"
    train(*settings)
    assert "network: found in the cache" in train(*settings)
    weights = load_file("encoder/model.safetensors")
    save_file({name: tensor.flip(0) for name, tensor in weights.items()}, "encoder/model.safetensors")
    assert "network: found in the cache" not in train(*settings)


def other_encoder(kind, tiny_encoder):
    """In the folder `other`."""
    import transformers

    shutil.copytree(tiny_encoder, "other")
    sizes = {"hidden_size": 16, "num_attention_heads": 2, "num_hidden_layers": 2, "vocab_size": 200}
    if kind in ("no tokenizer", "sentencepiece"):
        for path in Path("other").glob("tokenizer*"):
            path.unlink()
    if kind == "sentencepiece":
        import sentencepiece

        options = {"model_prefix": "other/sentencepiece.bpe", "vocab_size": 100, "minloglevel": 2}
        sentencepiece.SentencePieceTrainer.train(input="train.mrg", **options)
    if kind == "other keys":
        weights = load_file("other/model.safetensors")
        save_file({f"my.{name}": tensor for name, tensor in weights.items()}, "other/model.safetensors")
    if kind == "t5":
        transformers.T5EncoderModel(transformers.T5Config(**sizes, d_ff=16, d_kv=8)).save_pretrained("other")
    if model_type := {"deberta": "deberta", "xmod": "xmod", "sentencepiece": "xlm-roberta"}.get(kind):
        config = transformers.AutoConfig.for_model(model_type, **sizes, intermediate_size=16)
        transformers.AutoModel.from_config(config).save_pretrained("other")
    return "encoder=pretrained", "encoder.name=other", "encoder.size=16"


@pytest.mark.parametrize("kind", ["deberta", "t5", "sentencepiece"])
def test_other_kinds_of_encoder_work(train, tiny_encoder, kind):
    train(*other_encoder(kind, tiny_encoder))
    assert len(heads(load("out/model"), [["It", "works"]], setting="fast")[0]) == 2


@pytest.mark.parametrize(
    ("kind", "cause"),
    [
        ("other keys", "checkpoint lacks"),
        ("no tokenizer", "no tokenizer files"),
        ("xmod", "default_language"),
    ],
)
def test_an_encoder_that_would_not_work_is_refused_by_its_cause(train, tiny_encoder, kind, cause):
    messages = train(*other_encoder(kind, tiny_encoder), status=1)
    assert cause in messages and "pass 1" not in messages
