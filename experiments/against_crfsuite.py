"""`model=chain` beside CRFsuite: F1, training time and labelling speed, each on one core.

    python experiments/against_crfsuite.py TRAIN TEST word,pos,chunk [--encoding latin-1] [KEY=VALUE ...]

CRFsuite learns by L-BFGS with c1 = c2 = 0.1 for 100 iterations, from the usual window of two words on each
side. Its times include making those features. Both learn from the whole file, so our dev set is only its
first sentences again. Our time is that of the whole job, from reading the file to scoring the model.
It needs `pip install python-crfsuite`.
"""

import argparse
import importlib
import json
import tempfile
import time
from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path

import pycrfsuite

import tagstruct
from tagstruct.metrics.labels import count_labels, summarise_labels
from tagstruct.training.run.launch import main as train
from tagstruct.treebank import Sentence, read
from tagstruct.treebank.formats.columns import format_columns, input_columns, learned_column

Labeller = Callable[[Sequence[Sentence]], list[Sequence[str]]]


def features(sentence: Sentence) -> list[list[str]]:
    words = [word.lower() for word in sentence.words]
    shapes = ["".join(map(str, (w.isupper(), w.istitle(), w.isdigit()))) for w in sentence.words]
    others = {name: sentence.columns[name] for name in input_columns(list(sentence.columns))}
    rows = []
    for i, word in enumerate(words):
        row = ["bias", f"s2={word[-2:]}", f"s3={word[-3:]}", f"p2={word[:2]}", f"p3={word[:3]}"]
        for name, column in {"word": words, "shape": shapes, **others}.items():
            window = {d: column[i + d] if 0 <= i + d < len(words) else "(edge)" for d in range(-2, 3)}
            row += [f"{name}{d}={value}" for d, value in window.items()]
            pairs = range(-2, 2) if name in others else (-1, 0) if name == "word" else ()
            row += [f"{name}{d},{d + 1}={window[d]} {window[d + 1]}" for d in pairs]
        rows.append(row)
    return rows


def crfsuite(args: argparse.Namespace, folder: Path) -> tuple[Labeller, float]:
    start, trainer = time.perf_counter(), pycrfsuite.Trainer(verbose=False)
    trainer.set_params({"c1": 0.1, "c2": 0.1, "max_iterations": 100, "feature.possible_transitions": True})
    for sentence in read(args.train, encoding=args.encoding, columns=args.columns):
        trainer.append(features(sentence), sentence.columns[learned_column(args.columns)])
    trainer.train(str(folder / "crfsuite"))
    seconds, tagger = time.perf_counter() - start, pycrfsuite.Tagger()
    tagger.open(str(folder / "crfsuite"))
    return lambda sentences: [tagger.tag(features(sentence)) for sentence in sentences], seconds


def chain(args: argparse.Namespace, folder: Path) -> tuple[Labeller, float]:
    data = [
        f"data.train={args.train}",
        f"data.encoding={args.encoding}",
        f"data.columns=[{','.join(args.columns)}]",
    ]
    first = islice(read(args.train, encoding=args.encoding, columns=args.columns), 20)
    importlib.import_module("torch._dynamo")  # Torch's optimizers would, and no import is timed for CRFsuite.
    dev = folder / "dev.txt"
    dev.write_text("".join(format_columns(list(s.columns.values())) for s in first), args.encoding)
    train(
        [
            "data=files",
            *data,
            f"data.dev={dev}",
            f"output={folder}",
            "cache=null",
            "threads=1",
            *args.settings,
        ]
    )
    seconds = json.loads((folder / "metrics.json").read_bytes())["seconds"]
    parser, layer = tagstruct.load(folder / "model"), learned_column(args.columns)
    return lambda sentences: [result.layers[layer] for result in parser.parse(sentences, threads=1)], seconds


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    options.add_argument("train")
    options.add_argument("test")
    options.add_argument("columns", type=lambda names: names.split(","))
    options.add_argument("settings", nargs="*")
    options.add_argument("--encoding", default="utf-8")
    args = options.parse_intermixed_args()
    test = list(read(args.test, encoding=args.encoding, columns=args.columns))
    gold, words = [s.columns[learned_column(args.columns)] for s in test], sum(len(s.words) for s in test)
    rows = ["| Labeller | F1 | Training, seconds | Words/s |", "| --- | --- | --- | --- |"]
    for make in (chain, crfsuite):
        with tempfile.TemporaryDirectory() as folder:
            label, seconds = make(args, Path(folder))
            label(test[:3])
            start = time.perf_counter()
            found = label(test)
            speed = words / (time.perf_counter() - start)
        scores = summarise_labels([count_labels(*pair, True) for pair in zip(gold, found, strict=True)])
        rows.append(f"| {make.__name__} | {scores['f1']:.2f} | {seconds:.1f} | {speed:,.0f} |")
    print("\n".join(rows))


if __name__ == "__main__":
    main()
