"""Draw accuracy against speed on the WSJ sample, from the table of speeds in docs/results.md."""

from pathlib import Path

from matplotlib.figure import Figure

from tagstruct.report.plots import svg

DOCS = Path(__file__).resolve().parents[1] / "docs"
CORPUS = "WSJ sample"


def points() -> dict[str, list[tuple[float, float]]]:
    """For each model, the speed and the score of each of its settings."""
    section = (DOCS / "results.md").read_text("utf-8").partition("## Parsing speed")[2].partition("###")[0]
    found: dict[str, list[tuple[float, float]]] = {}
    for line in section.splitlines():
        if line.startswith(f"| {CORPUS} |"):
            _, model, _, score, speed, _ = (cell.strip() for cell in line.strip("|").split("|"))
            found.setdefault(model, []).append((float(speed.replace(",", "")), float(score)))
    return found


def speed_of_spacy() -> float:
    [line] = [
        line for line in (DOCS / "results.md").read_text("utf-8").splitlines() if line.startswith("| spaCy |")
    ]
    return float(line.split("|")[2].replace(",", ""))


@svg
def plot() -> Figure:
    figure = Figure((6, 3.2))
    axes = figure.subplots()
    for model, settings in points().items():
        axes.plot(*zip(*settings, strict=True), marker="o")
        axes.annotate(model, settings[0], (0, 6), textcoords="offset points")
    axes.axvline(speed := speed_of_spacy(), color="grey", linestyle=":")
    axes.annotate(
        "spaCy's small pipeline,\nfrom raw text",
        (speed, 0.04),
        (4, 0),
        xycoords=("data", "axes fraction"),
        textcoords="offset points",
        color="grey",
    )
    axes.set(xscale="log", xlabel="words a second, on one core", ylabel=f"dev F1, {CORPUS}")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.margins(0.1, 0.12)
    return figure


if __name__ == "__main__":
    (DOCS / "images/speed.svg").write_text(plot(), "utf-8")
