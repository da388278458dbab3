import os
from contextlib import contextmanager, suppress
from threading import Thread

import numpy as np
import pytest

from jiboo.live.inflow import Inflow, Stopped
from jiboo.pack import Pack
from jiboo.pipeline import Pipeline


@pytest.fixture(scope="session")
def pipeline():
    return Pipeline(Pack.open())


@pytest.fixture(scope="session")
def sweep():
    """Six seconds in which no part is like another."""
    seconds = np.arange(6 * 16_000) / 16_000
    return (np.sin(2 * np.pi * (200 + 100 * seconds) * seconds) / 4).astype(np.float32)


@pytest.fixture(scope="session")
def aged():
    """Make a file look long finished."""
    return lambda path: os.utime(path, (0, 0)) or path


@pytest.fixture(scope="session")
def flowing():
    """Run a source without recognising it. Gives an iterator over its audio, gaps and notices."""

    @contextmanager
    def flow(source):
        inflow = Inflow(source.can_wait)

        def read():
            try:
                with suppress(Stopped):
                    source.run(inflow)
            except Exception as error:
                inflow.end(error)
            inflow.end()

        def items():
            yield from inflow
            if inflow.error:
                raise inflow.error

        Thread(target=read, daemon=True).start()
        try:
            yield items()
        finally:
            inflow.close()
            source.close()

    return flow
