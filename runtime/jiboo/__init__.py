"""Offline Hokkien and Mandarin subtitles."""

import os
from importlib import import_module
from typing import TYPE_CHECKING

# ONNX Runtime reports usage to its maker unless this is set before its first import.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # and so does the hub's client

__version__ = "0.1.0"
__all__ = ["Cue", "Document", "JibooError", "Job", "Options", "Progress", "Result", "Subtitler", "subtitle"]
__all__ += ["Cluster", "Preview", "Report", "preview"]
__all__ += ["Attempt", "Summary", "Tutor", "practise"]
_HOMES = {"Cue": "cue", "Document": "document", "Progress": "progress"}
_HOMES |= {"Preview": "previewing", "preview": "previewing", "Report": "report"}
_HOMES |= {"Attempt": "practice.attempt", "Summary": "practice.attempt"}
_HOMES |= {"Tutor": "practice.tutor", "practise": "practice.tutor"}

if TYPE_CHECKING:
    from jiboo.cluster import Cluster
    from jiboo.cue import Cue
    from jiboo.document import Document
    from jiboo.errors import JibooError
    from jiboo.inputs import Job
    from jiboo.jobs import Subtitler, subtitle
    from jiboo.practice.attempt import Attempt, Summary
    from jiboo.practice.tutor import Tutor, practise
    from jiboo.previewing import Preview, preview
    from jiboo.progress import Progress
    from jiboo.report import Report
    from jiboo.result import Result
    from jiboo.settings import Options
else:

    def __getattr__(name: str) -> object:
        """Import on first use, so that `jiboo --help` waits for none of it."""
        if name not in __all__:
            raise AttributeError(f"module 'jiboo' has no attribute {name!r}")
        return getattr(import_module(f"jiboo.{_HOMES.get(name, 'jobs')}"), name)
