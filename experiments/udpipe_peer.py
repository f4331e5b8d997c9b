"""UDPipe 1 with its default options, trained a part at a time. Needs `pip install ufal.udpipe`.

Training is slow, so each part is kept in a folder with the CPU seconds that it took, and is trained once.
"""

import json
import time
from pathlib import Path

from ufal import udpipe

from tagstruct.treebank import Sentence
from tagstruct.treebank.corpora import Splits
from tagstruct.treebank.formats.conllu import format_conllu

PARTS = ("tokeniser", "tagger", "parser")


class UDPipe:
    """The first `parts` of `PARTS`. Each picks its best iteration on the development set, as ours do."""

    def __init__(self, splits: Splits, folder: Path, parts: int) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.parts = parts
        self.training_seconds = 0.0
        for done, part in enumerate(PARTS[:parts]):
            model, record = folder / f"{part}.udpipe", folder / f"{part}.json"
            if not record.exists():
                _train(splits, folder, done)
            self.training_seconds += json.loads(record.read_bytes())["seconds"]
        self._model = udpipe.Model.load(str(model))

    def conllu(self, text: str) -> str:
        default, none = udpipe.Pipeline.DEFAULT, udpipe.Pipeline.NONE
        tagger, parser = (default if part in PARTS[: self.parts] else none for part in PARTS[1:])
        return udpipe.Pipeline(self._model, "tokenize", tagger, parser, "conllu").process(text)


def _train(splits: Splits, folder: Path, done: int) -> None:
    """Adds the next part to the model that has the `done` before it."""
    kept = [f"from_model=file:{folder / PARTS[done - 1]}.udpipe"] * done
    options = [*kept, udpipe.Trainer.DEFAULT, udpipe.Trainer.NONE, udpipe.Trainer.NONE][: len(PARTS)]
    train, dev, error = converted(splits.train), converted(splits.dev), udpipe.ProcessingError()
    start = time.process_time()
    model = udpipe.Trainer.train("morphodita_parsito", train, dev, *options, error)
    seconds = time.process_time() - start
    if error.occurred():
        raise RuntimeError(error.message)
    (folder / f"{PARTS[done]}.udpipe").write_bytes(model)
    (folder / f"{PARTS[done]}.json").write_text(json.dumps({"seconds": seconds}))


def converted(sentences: list[Sentence]) -> udpipe.Sentences:
    reader, result = udpipe.InputFormat.newConlluInputFormat(), udpipe.Sentences()
    reader.setText("".join(map(format_conllu, sentences)))
    while reader.nextSentence(sentence := udpipe.Sentence()):
        result.append(sentence)
    return result
