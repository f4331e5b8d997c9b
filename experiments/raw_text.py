"""From a treebank's raw development text to CoNLL-U: mst2 beside UDPipe 1, by the official scorer.

Needs `pip install ufal.udpipe udtools`. Both learn from the same files. Times are CPU seconds on one thread,
and parsing is timed from a string to a string. A treebank with only one file is cut in two.
"""

import io
import time
from collections.abc import Callable
from pathlib import Path

import runs
from udpipe_peer import PARTS, UDPipe
from udtools import udeval

import tagstruct
from tagstruct.treebank import Sentence, corpora
from tagstruct.treebank.corpora import downloads
from tagstruct.treebank.formats.conllu import format_conllu
from tagstruct.treebank.reading import read_treebank
from tagstruct.treebank.surface import paragraphs

COLUMNS = "Tokens", "Words", "Sentences", "UPOS", "XPOS", "UFeats", "Lemmas", "UAS", "LAS", "MLAS", "BLEX"


def files(treebank: str, output: Path) -> list[Path]:
    """The training file and the development file."""
    folder = downloads.data_folder() / f"UD_{treebank}"
    found = [path for split in ("train", "dev") for path in folder.glob(f"*-ud-{split}.conllu")]
    if not found:
        raise SystemExit(f"{folder} has no training or development file; put the treebank there")
    if len(found) == 2:
        return found
    sentences, halves = read_treebank(found), [output / "first.conllu", output / "second.conllu"]
    middle = len(sentences) // 2
    for path, half in zip(halves, (sentences[:middle], sentences[middle:]), strict=True):
        path.write_text("".join(map(format_conllu, half)), "utf-8")
    return halves


def with_trees(conllu: str) -> str:
    """The scorer needs a tree, so without a parser each word hangs from the one before it."""
    rows = [line.split("\t") for line in conllu.split("\n")]
    for row in rows:
        if row[0].isdigit() and row[6] == "_":
            row[6] = str(int(row[0]) - 1)
    return "\n".join(map("\t".join, rows))


def figures(convert: Callable[[str], str], gold: list[Sentence], columns: int) -> list[object]:
    """The first `columns` of the scores, and if those are all, the words parsed in a second."""
    text = "\n\n".join(paragraph.text for paragraph in paragraphs(gold))
    tables = "".join(map(format_conllu, gold)), with_trees(convert(text))
    scores = udeval.evaluate(*(udeval.load_conllu(io.StringIO(table), "", {}) for table in tables))
    row: list[object] = [100 * scores[name].f1 for name in COLUMNS[:columns]]
    if columns < len(COLUMNS):
        return row + [""] * (len(COLUMNS) + 1 - columns)
    [seconds] = runs.median_seconds([lambda: convert(text)], clock=time.process_time)
    return [*row, round(sum(len(sentence.words) for sentence in gold) / seconds)]


def main() -> None:
    arguments = runs.arguments(__doc__, "raw-text")
    arguments.add_argument(
        "--treebank", default="Hungarian-Szeged", help="a folder UD_NAME in $TAGSTRUCT_DATA"
    )
    arguments.add_argument("--model", type=Path, help="score this model, and train none of ours")
    arguments.add_argument("--only", choices=["tagstruct", "udpipe"])
    arguments.add_argument("--through", choices=PARTS, default=PARTS[-1], help="UDPipe's last part")
    args = arguments.parse_args()
    output = args.output / args.treebank
    output.mkdir(parents=True, exist_ok=True)
    train, dev = files(args.treebank, output)
    splits, rows = corpora.files(train, dev), []

    if args.only != "udpipe":
        seconds: object = ""
        if not args.model:
            data = "data=files", f"data.train={train}", f"data.dev={dev}"
            run = runs.train(output / "mst2", *data, "model=mst2", "threads=1", "cache=null", *args.settings)
            seconds = round(run["cpu"])
        parser = tagstruct.load(args.model or output / "mst2/model")

        def ours(text: str) -> str:
            return "".join(result.to_conllu() for result in parser.parse_text(text, threads=1))

        rows.append(["tagstruct", *figures(ours, splits.dev, len(COLUMNS)), seconds])
    if args.only != "tagstruct":
        peer = UDPipe(splits, output / "udpipe", PARTS.index(args.through) + 1)
        columns = {"tokeniser": COLUMNS.index("UPOS"), "tagger": COLUMNS.index("UAS"), "parser": len(COLUMNS)}
        scores = figures(peer.conllu, splits.dev, columns[args.through])
        rows.append(["UDPipe", *scores, round(peer.training_seconds)])
    runs.table([args.treebank, *COLUMNS, "Words/s", "Training, s"], rows)


if __name__ == "__main__":
    main()
