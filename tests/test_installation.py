"""The package as pip installs it. Its dependencies are this environment's, so nothing is downloaded."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from numba.core.caching import UserWideCacheLocator

ROOT = Path(__file__).parents[1]
OFFLINE = "--quiet", "--no-deps", "--no-index", "--no-build-isolation"


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, encoding="utf-8", **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def install(source, target):
    run(sys.executable, "-m", "pip", "install", *OFFLINE, "--no-compile", "--target", target, source)
    return target / "tagstruct"


def files(folder):
    return {path.relative_to(folder) for path in folder.rglob("*") if path.is_file()}


def test_a_read_only_wheel_trains_and_parses_from_another_folder(tmp_path, briefly):
    run(sys.executable, "-m", "pip", "wheel", *OFFLINE, "--wheel-dir", tmp_path, ROOT)
    package = install(*tmp_path.glob("*.whl"), tmp_path / "site")
    assert next(tmp_path.glob("*.whl")).stat().st_size < 20e6
    assert files(package / "conf") == files(ROOT / "conf")
    # Permissions would not stop root, but a file in the way does.
    for marker in package.rglob("__init__.py"):
        marker.with_name("__pycache__").touch()
    before = files(package)

    # Other tests have compiled most kernels. Those of `pipeline` are left to compile into the user's cache.
    cache = tmp_path / "cache/numba"
    for compiled in (ROOT / "tagstruct").rglob("*.nbc"):
        source = package / compiled.parent.relative_to(ROOT / "tagstruct")
        if source.parent.name != "pipeline":
            folder = cache / UserWideCacheLocator.get_suitable_cache_subpath(source)
            folder.mkdir(parents=True, exist_ok=True)
            shutil.copy(compiled, folder)
    environment = os.environ | {"PYTHONPATH": str(package.parent), "XDG_CACHE_HOME": str(cache.parent)}
    environment.pop("NUMBA_CACHE_DIR", None)
    (tmp_path / "elsewhere").mkdir()
    there = {"cwd": tmp_path / "elsewhere", "env": environment}
    conf = run(sys.executable, "-c", "from tagstruct.conf_folder import CONF; print(CONF)", **there)
    assert Path(conf.strip()).samefile(package / "conf")
    command = package.parent / "bin/tagstruct"
    assert "test: f1" in run(command, "train", *briefly, **there)
    assert "(PRP We)" in run(command, "parse", "outputs/demo/model", input="We left .\n", **there)
    assert "2\tleft\tleave\tVERB" in run(
        command, "parse", "english", "--from", "text", input="We left.", **there
    )
    assert files(package) == before
    assert sys.platform != "linux" or list(cache.glob("pipeline_*/*.nbc"))


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs a git checkout")
def test_an_install_from_git_has_the_code_the_configs_and_the_demo(tmp_path):
    package = install(f"git+{ROOT.as_uri()}", tmp_path)
    committed = run("git", "ls-tree", "-r", "--name-only", "HEAD", "tagstruct", "conf", cwd=ROOT).splitlines()
    assert files(package) == {Path(name.removeprefix("tagstruct/")) for name in committed}
