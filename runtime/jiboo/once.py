"""A cached property for models, which several threads may ask for at one moment."""

import threading
from functools import cached_property
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    loaded_once = cached_property
else:

    class loaded_once(cached_property):
        """Python 3.12 took the lock out of `cached_property`, and each thread would load its own copy."""

        def __init__(self, load):
            super().__init__(load)
            self._loading = threading.RLock()

        def __get__(self, instance, owner=None):
            with self._loading:
                return super().__get__(instance, owner)
