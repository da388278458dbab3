import os
from pathlib import Path

import pytest
from hypothesis import settings

# Before any test module can import ONNX Runtime ahead of jiboo.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real speech, which is not ours to put in the repository."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop("needs the recordings in ../shared/data (see CONTRIBUTING.md)")
    return folder
