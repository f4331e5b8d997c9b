"""From a command line to jobs: Hydra composes the config, and runs one job or a sweep of them."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig

from tagstruct.conf_folder import CONF
from tagstruct.errors import UserError
from tagstruct.training.config import overrides


def main(argv: Sequence[str]) -> None:
    """Train with these command-line arguments. A mistake in them raises `UserError`."""
    only_plan = "--plan" in argv
    settings, options = overrides.for_hydra([argument for argument in argv if argument != "--plan"])
    settings += overrides.implied(settings, options)
    if only_plan:
        if not {"-m", "--multirun"}.isdisjoint(options):
            raise UserError("--plan shows one job; leave out -m, and give each key one value")
        settings.append("hydra.mode=RUN")  # An experiment may be a sweep.
    mistakes: list[Exception] = []

    # A launcher sends this closure to its workers, so that each job knows the whole sweep's settings.
    @hydra.main(config_path=str(CONF), config_name="train", version_base="1.3")
    def train(config: DictConfig) -> None:
        from tagstruct.training.run import (  # Torch is slow to import, and `--help` does not need it.
            job,
            sweep,
        )

        context = HydraConfig.get()
        if context.mode == RunMode.MULTIRUN:
            return job.run(config, sweep.Place.of(context, settings))
        try:
            (job.show_plan if only_plan else job.run)(config)
        except (UserError, OSError) as error:  # Hydra would print the whole command above the message.
            mistakes.append(error)

    try:
        with _command_line([*settings, *options]):
            train()
    except overrides.SweepRefused as refusal:
        raise UserError(str(refusal)) from None
    except Exception as error:
        if complaint := overrides.complaint(error):
            raise UserError(complaint) from error
        raise
    if mistakes:
        raise mistakes[0]


@contextmanager
def _command_line(arguments: Sequence[str]) -> Iterator[None]:
    """Hydra takes its orders from the process's globals. They are put back, since a notebook may call us."""
    argv, path, environment = sys.argv, sys.path, dict(os.environ)
    sys.argv = ["tagstruct train", *arguments]
    sys.path = [*path, os.getcwd()]  # A `_target_` is found as under `python -m`.
    os.environ["HYDRA_FULL_ERROR"] = "1"  # Or else Hydra prints a traceback and exits.
    try:
        yield
    finally:
        sys.argv, sys.path = argv, path
        os.environ.clear()
        os.environ.update(environment)
