"""The CTC recogniser: an acoustic model's emissions, a beam search over them, and character times."""

from jiboo.ctc.recogniser import CtcRecogniser

__all__ = ["CtcRecogniser"]
