"""Fits a guide to the speech, whatever its offset, frame rate and breaks, or refuses it."""

from jiboo.retiming.retimer import Retimed, WrongGuideError, retime
from jiboo.retiming.translation import retime_translation

__all__ = ["Retimed", "WrongGuideError", "retime", "retime_translation"]
