"""Where Jiboo keeps a user's files. JIBOO_HOME moves all of them."""

import os
from pathlib import Path

HOME_VARIABLE = "JIBOO_HOME"


def home() -> Path:
    """For what cannot be made again without a network, such as packs."""
    if named := os.environ.get(HOME_VARIABLE):
        return Path(os.path.expanduser(named)).absolute()  # noqa: PTH111 (Path's would raise)
    from platformdirs import user_data_path

    return user_data_path("jiboo", appauthor=False)


def cache() -> Path:
    """For what may be deleted at any time."""
    if os.environ.get(HOME_VARIABLE):
        return home() / "cache"
    from platformdirs import user_cache_path

    return user_cache_path("jiboo", appauthor=False)
