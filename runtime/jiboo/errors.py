"""Failures that a user can act on. Each message is one line that names the file and the cause."""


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
