"""Failures that a user can act on. Each message is one line that names the file and the cause."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class JibooError(Exception):
    """The base of every expected failure."""


class MediaError(JibooError):
    """A media file cannot be read."""


class GuideError(JibooError):
    """A guide subtitle cannot be read."""


class PackError(JibooError):
    """A model pack is missing, damaged or too new."""


class OutputError(JibooError):
    """A result cannot be written, or an earlier one cannot be read."""


class RecognitionError(JibooError):
    """A model failed part of the way through a file."""


class UsageError(JibooError):
    """What was asked for makes no sense, whatever the files hold."""


@contextmanager
def recognising(source: object) -> Iterator[None]:
    """Whatever else goes wrong inside is a `RecognitionError` that names the source."""
    try:
        yield
    except JibooError:
        raise
    except Exception as error:  # ONNX Runtime's errors share no narrower base
        cause = " ".join(f"{type(error).__name__}: {error}".split()).removesuffix(":")
        raise RecognitionError(f"{source}: recognition failed ({cause})") from error


def no_such(what: str, name: str, known: Collection[str]) -> str:
    """The message for a name that was mistyped."""
    nearest = get_close_matches(name.lower(), known, 1, cutoff=0.5)
    advice = f"did you mean {nearest[0]}?" if nearest else f"there are {', '.join(known) or 'none'}"
    return f"there is no {what} called {name}; {advice}"
