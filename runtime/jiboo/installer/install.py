"""Install Jiboo from the folder that holds this file, with no network. README.txt says how."""

from __future__ import annotations  # so that an older Python gets as far as being told

import argparse
import hashlib
import json
import os
import platform
import subprocess
import sys
import sysconfig
from pathlib import Path

HERE = Path(__file__).resolve().parent
MARK = "installed-from-bundle.txt"
# From its own wheel, as ensurepip runs it.
PIP = "import runpy, sys; sys.path.insert(0, sys.argv.pop(1)); runpy.run_module('pip', run_name='__main__')"
SYSTEMS = {"win32": "windows", "darwin": "macos"}


def check_python(bundle: dict[str, str]) -> None:

    # On Windows the processor may not be the one that Python was built for.
    machine = sysconfig.get_platform().split("-")[-1] if os.name == "nt" else platform.machine()
    machine = {"amd64": "x86_64", "aarch64": "arm64"}.get(machine, machine)
    version = f"{sys.version_info[0]}.{sys.version_info[1]}" + "t" * bool(
        sysconfig.get_config_var("Py_GIL_DISABLED")
    )
    here = SYSTEMS.get(sys.platform, sys.platform), machine, version
    if here != (bundle["system"], bundle["machine"], bundle["python"]):
        sys.exit(f"This bundle is for {bundle['for']}, and this is {here[0]} on {here[1]}, Python {here[2]}.")


def checked_files() -> list[str]:
    sums = HERE / "SHA256SUMS"
    if not sums.is_file():
        sys.exit("SHA256SUMS is missing, so this bundle is not whole. Make or copy it again.")
    files = []
    for line in sums.read_text("utf-8").splitlines():
        expected, _, name = line.partition("  ")
        digest = hashlib.sha256()
        try:
            with (HERE / name).open("rb") as file:
                while block := file.read(2**20):
                    digest.update(block)
        except OSError as error:
            sys.exit(f"{name} cannot be read ({error.strerror}). Copy the bundle again.")
        if digest.hexdigest() != expected:
            sys.exit(f"{name} is damaged. Copy the bundle again.")
        files.append(name)
    return files


def make_environment(folder: Path, python: str) -> Path:
    """Nothing is ever deleted: a folder that holds anything but this same kind of install is refused."""
    mark = folder / MARK
    if folder.exists() and any(folder.iterdir()) and not (mark.is_file() and mark.read_text() == python):
        sys.exit(
            f"{folder} holds other files, or Jiboo for another Python. Name another folder to install in."
        )
    folder.mkdir(parents=True, exist_ok=True)
    mark.write_text(python)
    run("Making the environment", sys.executable, "-m", "venv", "--without-pip", str(folder))
    return folder / ("Scripts" if os.name == "nt" else "bin")


def run(step: str, *command: str) -> None:
    print(f"{step}...", flush=True)
    # Neither this computer's pip settings nor its own packages get a say.
    settings = {name: value for name, value in os.environ.items() if not name.startswith(("PIP_", "PYTHON"))}
    if subprocess.call(command, env={**settings, "PIP_CONFIG_FILE": os.devnull}):
        sys.exit(f"{step} failed, for the reason above.")


def install(folder: Path) -> None:
    bundle = json.loads((HERE / "bundle.json").read_bytes())
    check_python(bundle)
    print("Checking the files...", flush=True)
    # By the list and not by the folder, to which macOS adds a hidden twin of each file.
    wheels = [str(HERE / name) for name in checked_files() if name.startswith("wheels/")]
    programs = make_environment(folder, bundle["python"])
    python = str(programs / "python")
    pip = next(wheel for wheel in wheels if Path(wheel).name.startswith("pip-"))
    options = ["--quiet", "--no-index", "--no-deps", "--no-compile", "--no-cache-dir", "--force-reinstall"]
    options += ["--disable-pip-version-check", "--no-warn-script-location"]
    run("Installing Jiboo", python, "-I", "-c", PIP, pip, "install", *options, *wheels)
    for model in bundle["models"]:
        options = [f"--name={model['name']}", "--replace"]
        options += [f"--model-writes={model['writes']}"] if "writes" in model else []
        add = ["models", "add", str(HERE / model["folder"]), *options]
        run(f"Adding {model['name']}", python, "-I", "-m", "jiboo", *add)
    run("Checking the install", python, "-I", "-m", "jiboo", "doctor")
    print(f'\nJiboo is installed. Run it as:\n  "{programs / "jiboo"}" subtitle VIDEO')
    print(f"To type only jiboo, add {programs} to PATH.")


if __name__ == "__main__":
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    parser = argparse.ArgumentParser(description="Install Jiboo with no network.")
    parser.add_argument("folder", nargs="?", default="~/jiboo-app", help="where (default: ~/jiboo-app)")
    try:
        install(Path(parser.parse_args().folder).expanduser().absolute())
    except OSError as error:
        sys.exit(f"{error.filename}: {error.strerror}")
