"""Draw accuracy against speed on the WSJ sample, from the tables in docs/results.md."""

from pathlib import Path

from matplotlib.figure import Figure

from tagstruct.report.plots import svg

DOCS = Path(__file__).resolve().parents[1] / "docs"
CORPUS = "WSJ sample"


def rows() -> list[list[str]]:
    lines = (DOCS / "results.md").read_text("utf-8").splitlines()
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines if line.startswith("|")]


def number(cell: str) -> float:
    return float(cell.replace(",", "") or 0)


def points() -> dict[str, list[tuple[float, float]]]:
    """For each model, the speed and the score of each of its settings."""
    scores = {row[1]: number(row[2]) for row in rows() if row[0] == CORPUS and len(row) == 6}
    scores["Berkeley parser"] = next(number(row[1]) for row in rows() if "Berkeley" in row[0])
    found: dict[str, list[tuple[float, float]]] = {}
    for model, _, change, speed, _ in (row for row in rows() if row[0] in scores):
        found.setdefault(model, []).append((number(speed), scores[model] + number(change)))
    return found


def speed_of_spacy() -> float:
    return next(number(row[1]) for row in rows() if row[0] == "spaCy")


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
