"""`python -m tagstruct.train`: Hydra composes the config, and runs one job or a sweep of them."""

import os
import sys
from collections.abc import Sequence
from unittest.mock import patch

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import DictConfig
from omegaconf.errors import OmegaConfBaseException

from tagstruct import cli
from tagstruct.conf_folder import CONF
from tagstruct.errors import UserError
from tagstruct.training import overrides


@hydra.main(config_path=str(CONF), config_name="train", version_base="1.3")
def _job(config: DictConfig) -> None:
    from tagstruct.training import job  # Torch is slow to import, and `--help` does not need it.

    context = HydraConfig.get()
    job.run(config, context.job.override_dirname if context.mode == RunMode.MULTIRUN else None)


def main(argv: Sequence[str]) -> None:
    """Train with these command-line arguments. A mistake in them raises `UserError`."""
    # Hydra reads `sys.argv`, and without this variable it prints a traceback and exits.
    with patch.dict(os.environ, HYDRA_FULL_ERROR="1"):
        try:
            with patch.object(sys, "argv", ["tagstruct train", *overrides.for_hydra(argv)]):
                _job()
        except (HydraException, OmegaConfBaseException) as error:
            raise UserError(overrides.complaint(error)) from error


if __name__ == "__main__":
    sys.exit(cli.main(["train", *sys.argv[1:]]))
