"""mst2 beside UDPipe 1's transition-based parser, both trained on Hungarian with given tags.

Needs `pip install ufal.udpipe`. UDPipe has its default options, and picks its best iteration on dev, as mst2
does. Its model is kept for the next run. Parsing is timed on one core, from sentences in memory.
"""

from dataclasses import replace

import runs
from ufal import udpipe

import tagstruct
from tagstruct.metrics import score_attachments
from tagstruct.treebank import Sentence, corpora, format_conllu


def converted(sentences: list[Sentence]) -> udpipe.Sentences:
    reader, result = udpipe.InputFormat.newConlluInputFormat(), udpipe.Sentences()
    reader.setText("".join(format_conllu(s, {"heads": s.heads, "relations": s.relations}) for s in sentences))
    while reader.nextSentence(sentence := udpipe.Sentence()):
        result.append(sentence)
    return result


def main() -> None:
    args = runs.arguments(__doc__, "udpipe").parse_args()
    splits = corpora.hungarian()
    ours = runs.train(args.output, "+experiment=hungarian", *args.settings)
    parser = tagstruct.load(args.output / "model")

    train, dev = converted(splits.train), converted(splits.dev)
    if not (path := args.output / "hungarian.udpipe").exists():
        none, default = udpipe.Trainer.NONE, udpipe.Trainer.DEFAULT
        path.write_bytes(udpipe.Trainer.train("morphodita_parsito", train, dev, none, none, default))
    model = udpipe.Model.load(str(path))

    def theirs() -> list[Sentence]:
        parsed = []
        for gold, sentence in zip(splits.dev, dev, strict=True):
            sentence.unlinkAllNodes()
            model.parse(sentence, model.DEFAULT)
            heads, relations = zip(*((word.head, word.deprel) for word in sentence.words[1:]), strict=True)
            parsed.append(replace(gold, heads=heads, relations=relations))
        return parsed

    times = runs.median_seconds([lambda: list(parser.parse(splits.dev, keep_tags=True, threads=1)), theirs])
    rows = zip(("mst2", "UDPipe"), (ours["dev"], score_attachments(splits.dev, theirs())), times, strict=True)
    runs.table(
        ["", "UAS", "LAS", "tokens/s"],
        (
            (name, scores["uas"], scores["las"], round(scores["tokens"] / seconds))
            for name, scores, seconds in rows
        ),
    )


if __name__ == "__main__":
    main()
