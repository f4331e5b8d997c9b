"""`python -m tagstruct.train` is `tagstruct train`. From Python, `main` takes the same arguments."""

import sys

from tagstruct import cli
from tagstruct.training.run.launch import main

__all__ = ["main"]

if __name__ == "__main__":
    sys.exit(cli.main(["train", *sys.argv[1:]]))
