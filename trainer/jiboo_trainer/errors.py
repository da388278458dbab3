"""Failures of training that a user can act on."""

from jiboo.errors import JibooError


class TrainingError(JibooError):
    """A recipe, its data or its run cannot be used."""
