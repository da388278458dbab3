"""Run the tests, first installing what they need into .venv-test. Arguments go to pytest."""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
ENVIRONMENT = ROOT / ".venv-test"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
TORCH = "torch==2.13.0"  # the release that training is tested with
SIDE_BY_SIDE = ["--numprocesses=auto", "--maxprocesses=4", "--dist=loadfile"]


def install():
    wanted = TORCH.encode() + (ROOT / "pyproject.toml").read_bytes()
    installed = ENVIRONMENT / "installed"
    if installed.exists() and installed.read_bytes() == wanted:
        return
    print(f"Installing Jiboo, PyTorch and the test tools into {ENVIRONMENT}", flush=True)
    venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    for requirement in ([TORCH], ["--editable", f"{ROOT}[train,ecapa,bundle,cluster,dev]"]):
        if subprocess.call([PYTHON, "-m", "pip", "install", "--quiet", "--no-compile", *requirement]):
            sys.exit("The installation failed; pip's reason is above.")
    installed.write_bytes(wanted)


if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("Jiboo needs Python 3.11 or later.")
    install()
    os.environ.setdefault("OMP_NUM_THREADS", "1")  # the test files share out the cores
    sys.exit(subprocess.call([PYTHON, "-m", "pytest", *SIDE_BY_SIDE, *sys.argv[1:]], cwd=ROOT))
