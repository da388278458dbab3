"""Where a file's earlier content is kept when the file must change."""

import os
from itertools import count
from pathlib import Path


def backup_path(path: Path) -> Path:
    """A name for a copy of the file, which no player or search for a guide will pick up."""
    names = (path.with_name(f"{path.name}.{number}.bak") for number in count(1))
    return next(name for name in names if not os.path.lexists(name))
