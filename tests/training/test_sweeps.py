"""Sweeps, under each launcher."""

import json
import shutil
from pathlib import Path

import pytest

EARLY = len(["tagger", "retagger", "spines", "arcs", "labels"])


def finished():
    """Each finished job's config, by its folder."""
    return {
        path.parent.name: json.loads(path.with_name("config.json").read_text())
        for path in Path("out").glob("*/metrics.json")
    }


def test_a_sweep_below_the_floor_trains_the_pruner_once(train, weights):
    messages = train("pruner.alpha=1e-1,1e-7", "-m")
    assert messages.count("found in the cache") == EARLY
    floors = {name: config["pruner"]["floor"] for name, config in finished().items()}
    assert floors == {"pruner.alpha=0.1": 1e-7, "pruner.alpha=1e-07": 1e-7}
    train("pruner.alpha=1e-1", "pruner.floor=1e-7", "output=alone", "cache=null")
    assert weights("alone") == weights("out/pruner.alpha=0.1")


def test_a_floor_that_the_command_sets_stays(train):
    train("pruner.alpha=1e-1,1e-7", "pruner.floor=1e-2", "-m")
    assert [config["pruner"]["floor"] for config in finished().values()] == [1e-2, 1e-2]


def test_an_experiment_file_may_declare_the_sweep(train, write):
    params = "{pruner.alpha: '1e-1,1e-7', model.mix: 0.5}"
    text = f"# @package _global_\nhydra: {{mode: MULTIRUN, sweeper: {{params: {params}}}}}\n"
    write("mine/experiment/alphas.yaml", text)
    assert train("+experiment=alphas", "--config-dir=mine").count("found in the cache") == EARLY
    assert set(finished()) == {"pruner.alpha=0.1", "pruner.alpha=1e-07"}


def test_values_that_are_paths_get_folders_of_their_own(train):
    for name in ("a/b.mrg", "a b.mrg"):
        Path(name).parent.mkdir(exist_ok=True)
        shutil.copy("dev.mrg", name)
    train("data.dev=a/b.mrg,a b.mrg", "-m")
    assert sorted(config["data"]["dev"] for config in finished().values()) == ["a b.mrg", "a/b.mrg"]


@pytest.mark.parametrize(
    "launcher",
    [
        ["hydra/launcher=basic"],
        ["hydra/launcher=joblib", "hydra.launcher.n_jobs=2"],
        ["hydra/launcher=submitit_local"],
    ],
    ids=["basic", "joblib", "submitit"],
)
def test_jobs_share_stages_and_outlive_one_that_fails(launcher, train, launch):
    run = train if "hydra/launcher=basic" in launcher else launch
    output = "output=out/${hydra:runtime.choices.data}/.."  # Like the default, it refers to Hydra's config.
    messages = run("pruner.alpha=0,1e-1,1e-7", output, *launcher, "-m", status=1)
    assert messages.splitlines()[-1].startswith("tagstruct: [pruner.alpha=0] failed: pruner.alpha must be")
    assert "Traceback" not in messages
    assert set(finished()) == {"pruner.alpha=0.1", "pruner.alpha=1e-07"}
    logs = "".join(path.read_text() for path in Path("out").glob(".submitit/*/*.err"))
    assert (messages + logs).count("found in the cache") == EARLY


def test_the_slurm_config_makes_a_job_array_that_is_requeued(train, write, monkeypatch):
    """Stand-ins for Slurm's commands keep the script that is submitted, and refuse it."""
    refuse = '/bin/cp "$1" submitted.sh; echo "sbatch: no nodes" >&2; exit 1'
    for name, body in {"srun": "", "sbatch": refuse}.items():
        Path(write(f"bin/{name}", f"#!/bin/sh\n{body}\n")).chmod(0o755)
    settings = "pruner.alpha=1e-1,1e-2", "hydra/launcher=slurm", "hydra.launcher.partition=long", "-m"
    monkeypatch.setenv("PATH", "nowhere")
    assert "there is no Slurm here" in train(*settings, status=1)
    monkeypatch.setenv("PATH", str(Path("bin").resolve()))
    assert "sbatch: no nodes" in train(*settings, status=1)
    script = Path("submitted.sh").read_text()
    for option in ("--array=0-1", "--partition=long", "--cpus-per-task=", "--signal=USR2"):
        assert f"#SBATCH {option}" in script
