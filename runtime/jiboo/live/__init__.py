"""Subtitles while the speech goes on. A `Session` listens to one source, and yields events."""

from jiboo.live.events import Event, Final, Level, Notice, Partial, Ready
from jiboo.live.microphone import microphones
from jiboo.live.page import CaptionPage
from jiboo.live.session import Session

__all__ = ["CaptionPage", "Event", "Final", "Level", "Notice", "Partial", "Ready", "Session", "microphones"]
