"""Where `make` takes torch from. Both indexes are local folders, with an empty wheel of that name."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
pytestmark = pytest.mark.skipif(not shutil.which("make"), reason="needs make")


def index(folder, version):
    (folder / "torch").mkdir(parents=True)
    wheel = f"torch-{version}-py3-none-any.whl"
    (folder / "torch/index.html").write_text(f'<a href="{wheel}">{wheel}</a>')
    with zipfile.ZipFile(folder / "torch" / wheel, "w") as archive:
        about = f"torch-{version}.dist-info"
        archive.writestr(f"{about}/METADATA", f"Metadata-Version: 2.1\nName: torch\nVersion: {version}\n")
        archive.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        archive.writestr(f"{about}/RECORD", "")
    return folder.as_uri()


def make(*arguments, **variables):
    inherited = {key: os.environ[key] for key in ("PATH", "HOME") if key in os.environ}
    command = "make", "-C", ROOT, f"PYTHON={sys.executable}", *arguments
    done = subprocess.run(command, env=inherited | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_cpu_build_is_preferred_where_it_can_be_reached(tmp_path):
    venv, pip = tmp_path / "venv", {"PIP_CONFIG_FILE": os.devnull, "PIP_DISABLE_PIP_VERSION_CHECK": "1"}
    pip["PIP_INDEX_URL"] = index(tmp_path / "usual", "1.0")

    def installed(cpu_index):
        output = make(
            f"{venv}/.has-torch", f"VENV={venv}", "TORCH=torch==1.0", f"TORCH_INDEX={cpu_index}", **pip
        )
        [record] = venv.glob("lib/*/site-packages/torch-*.dist-info")
        shutil.rmtree(record)
        (venv / ".has-torch").unlink()
        return record.stem, "several GB" in output

    assert installed(index(tmp_path / "cpu", "1.0+cpu")) == ("torch-1.0+cpu", False)
    assert installed((tmp_path / "absent").as_uri()) == ("torch-1.0", True)


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the usual build is for the CPU")
def test_ci_needs_no_second_index(tmp_path):
    plan = "--dry-run", "demo", f"VENV={tmp_path}"
    assert "/whl/cpu" in make(*plan)
    assert "/whl/cpu" not in make(*plan, CI="true")
