"""mst2 beside UDPipe 1's transition-based parser, both trained on Hungarian with given tags.

Needs `pip install ufal.udpipe`. UDPipe has its default options, and picks its best iteration on dev, as mst2
does. Training times are on one core, and so is parsing, from sentences in memory to heads and relations.
"""

import time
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
    ours = runs.train(args.output, "+experiment=hungarian", "threads=1", "cache=null", *args.settings)
    parser = tagstruct.load(args.output / "model")

    start, none = time.perf_counter(), udpipe.Trainer.NONE
    train, dev = converted(splits.train), converted(splits.dev)
    trained = udpipe.Trainer.train("morphodita_parsito", train, dev, none, none, udpipe.Trainer.DEFAULT)
    seconds = time.perf_counter() - start
    (path := args.output / "hungarian.udpipe").write_bytes(trained)
    model = udpipe.Model.load(str(path))

    def theirs() -> list[Sentence]:
        parsed = []
        for gold, sentence in zip(splits.dev, dev, strict=True):
            sentence.unlinkAllWords()
            model.parse(sentence, model.DEFAULT)
            heads, relations = zip(*((word.head, word.deprel) for word in sentence.words[1:]), strict=True)
            parsed.append(replace(gold, heads=heads, relations=relations))
        return parsed

    times = runs.median_seconds([lambda: list(parser.parse(splits.dev, keep_tags=True, threads=1)), theirs])
    rows = [("mst2", ours["dev"], ours["wall"]), ("UDPipe", score_attachments(splits.dev, theirs()), seconds)]
    runs.table(
        ["", "UAS", "LAS", "training, s", "tokens/s"],
        (
            (name, scores["uas"], scores["las"], round(training), round(scores["tokens"] / parsing))
            for (name, scores, training), parsing in zip(rows, times, strict=True)
        ),
    )


if __name__ == "__main__":
    main()
