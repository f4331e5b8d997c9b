"""Create the W&B workspace that compares pruning thresholds.

python experiments/dashboard.py ENTITY
"""

import argparse

import wandb
import wandb_workspaces.reports.v2 as panels
import wandb_workspaces.workspaces as workspaces


def workspace(entity: str, project: str, measure: str = "f1") -> workspaces.Workspace:
    """Building it needs no account. `measure` is the models' headline score."""
    score = measure.upper()
    figures = {
        "Labelled arcs kept a word": "pruning/arcs_per_word",
        "Labelled arcs discarded (%)": "pruning/discarded",
        "Gold arcs kept (%)": "pruning/gold_coverage",
        f"Oracle {score}": f"pruning/oracle_{measure}",
        f"Dev {score}": f"dev/{measure}",
        "Tokens a second, on one core": "pruning/tokens_per_second",
    }

    def scatter(title: str, x: str, y: str) -> panels.ScatterPlot:
        return panels.ScatterPlot(
            title=title, x=panels.SummaryMetric(x), y=panels.SummaryMetric(y), log_x=True
        )

    def curve(title: str, stage: str, name: str) -> panels.LinePlot:
        return panels.LinePlot(title=title, x=f"{stage}/pass", y=[f"{stage}/{name}"], title_x="pass")

    sections = {
        "Pruning threshold": [
            *(scatter(title, "pruning/alpha", key) for title, key in figures.items()),
            scatter(f"Dev {score} against speed", "pruning/tokens_per_second", f"dev/{measure}"),
        ],
        "Learning curves": [
            curve(f"Dev {score}", "full", f"dev_{measure}"),
            curve("Loss a word", "full", "loss"),
            curve("Loss a word: arcs", "arcs", "loss"),
            curve("Loss a word: labels", "labels", "loss"),
        ],
        "Errors": [
            panels.WeavePanelSummaryTable(table_name=name)
            for name in ("worst_parses", "by_label", "by_length")
        ],
    }
    return workspaces.Workspace(
        entity=entity,
        project=project,
        name="Pruning thresholds",
        sections=[
            workspaces.Section(name=name, panels=panels, is_open=True) for name, panels in sections.items()
        ],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("entity", help="the W&B user or team")
    parser.add_argument("--project", default="tagstruct")
    parser.add_argument("--measure", choices=["f1", "las", "uas"], default="f1", help="the headline score")
    args = parser.parse_args()
    if not wandb.login(prompt=False):
        parser.error("this needs a W&B account and `wandb login`; `tagstruct report` needs none")
    print(workspace(args.entity, args.project, args.measure).save().url)


if __name__ == "__main__":
    main()
