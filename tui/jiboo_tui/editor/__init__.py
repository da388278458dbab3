"""The subtitle editor."""

from jiboo_tui.editor.screen import EditorScreen

__all__ = ["EditorScreen"]
