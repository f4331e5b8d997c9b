"""The two dense parsers over the compact encoder, each trained once for all workers."""

import os

import pytest
from filelock import FileLock

from tagstruct import cli, load

SMALL = "encoder=compact", "encoder.size=64", "model.batch_tokens=150", "optimizer.lr=1e-2", "threads=1"


@pytest.fixture(scope="session")
def small():
    return SMALL


@pytest.fixture(scope="session")
def dense_model(tmp_path_factory, universal):
    shared = tmp_path_factory.getbasetemp()
    shared = shared.parent if "PYTEST_XDIST_WORKER" in os.environ else shared
    tables = [
        "data=files",
        *(f"data.{split}={universal / split}.conllu" for split in ("train", "dev", "test")),
    ]

    def model(name):
        output = shared / f"trained-{name}"
        with FileLock(f"{output}.lock"):
            if not output.exists():
                settings = [f"model={name}", f"output={output}", "model.passes=10", "cache=null", *SMALL]
                assert cli.main(["train", *settings, *(tables if name == "biaffine" else [])]) == 0
        return output / "model"

    return model


@pytest.fixture(scope="session")
def span(dense_model):
    return load(dense_model("span"))


@pytest.fixture(scope="session")
def biaffine(dense_model):
    return load(dense_model("biaffine"))


@pytest.fixture(scope="session", params=["span", "biaffine"])
def dense(request):
    return request.getfixturevalue(request.param)
