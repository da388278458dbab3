"""The subtitle editor."""

from pathlib import Path

from jiboo_tui.editor.screen import EditorScreen

__all__ = ["STYLES", "EditorScreen"]

STYLES = Path(__file__).with_name("editor.tcss")
