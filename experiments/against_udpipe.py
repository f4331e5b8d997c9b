"""Our dependency parsers beside UDPipe 1's transition-based one, all trained on Hungarian with given tags.

Needs `pip install ufal.udpipe`. UDPipe has its default options, and picks its best iteration on dev, as ours
do. Its model is kept for the next run. Parsing is timed on one core, from sentences in memory.
"""

import gc
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import runs
from udpipe_peer import converted
from ufal import udpipe

import tagstruct
from tagstruct.metrics.attachments import score_attachments
from tagstruct.treebank import Sentence, corpora

ENTRIES = "greedy", "beam", "mst2"  # As in the league.


def udpipe_parser(splits: corpora.Splits, path: Path) -> Callable[[], list[Sentence]]:
    """A function that parses the dev set."""
    train, dev = converted(splits.train), converted(splits.dev)
    if not path.exists():
        none, default = udpipe.Trainer.NONE, udpipe.Trainer.DEFAULT
        path.write_bytes(udpipe.Trainer.train("morphodita_parsito", train, dev, none, none, default))
    model = udpipe.Model.load(str(path))

    def parse() -> list[Sentence]:
        parsed = []
        for gold, sentence in zip(splits.dev, dev, strict=True):
            sentence.unlinkAllNodes()
            model.parse(sentence, model.DEFAULT)
            heads, relations = zip(*((word.head, word.deprel) for word in sentence.words[1:]), strict=True)
            parsed.append(replace(gold, heads=heads, relations=relations))
        return parsed

    return parse


def our_parser(splits: corpora.Splits, run: Path) -> Callable[[], object]:
    parser = tagstruct.load(run / "model")
    return lambda: list(parser.parse(splits.dev, keep_tags=True, threads=1))


def main() -> None:
    args = runs.arguments(__doc__, "udpipe").parse_args()
    splits, scores, jobs = corpora.hungarian(), {}, {}
    for entry in ENTRIES:
        run = args.output / entry
        scores[entry] = runs.train(run, "+experiment=hungarian", f"+entry={entry}", *args.settings)["dev"]
        jobs[entry] = our_parser(splits, run)
    jobs["UDPipe"] = udpipe_parser(splits, args.output / "hungarian.udpipe")
    scores["UDPipe"] = score_attachments(splits.dev, jobs["UDPipe"]())

    gc.freeze()  # Or else Python's collector would keep searching the treebank.
    seconds = dict(zip(jobs, runs.median_seconds(list(jobs.values()), rounds=7), strict=True))
    runs.table(
        ["", "UAS", "LAS", "tokens/s", "against UDPipe"],
        (
            (
                name,
                measures["uas"],
                measures["las"],
                round(measures["tokens"] / seconds[name]),
                seconds["UDPipe"] / seconds[name],
            )
            for name, measures in scores.items()
        ),
    )


if __name__ == "__main__":
    main()
