"""A scheduler and a worker that each listen on one socket, at the address that they are given."""

import asyncio
import ipaddress
import logging
import os
import platform
from collections.abc import Callable
from contextlib import suppress
from tempfile import TemporaryDirectory
from typing import Any

import dask
import distributed

from jiboo.cluster import keys
from jiboo.cluster.address import LOOPBACK, Cluster, ClusterError, is_loopback
from jiboo.cluster.contact import quieten, reach
from jiboo.errors import UsageError

_SETTINGS: dict[str, object] = {
    "distributed.scheduler.worker-ttl": "60s",  # a machine that is switched off sends no goodbye
    "distributed.scheduler.no-workers-timeout": None,
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,  # it would take the interpreter 100 times a second
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.gil.enabled": False,
}


class _Scheduler(distributed.Scheduler):
    def start_http_server(self, *_: Any, **__: Any) -> None:
        """Even without a dashboard, Dask would serve its logs and state to anyone."""


class _Worker(distributed.Worker):
    def start_http_server(self, *_: Any, **__: Any) -> None:
        pass


def schedule(at: Cluster, ready: Callable[[str], None]) -> None:
    """Until it is interrupted. `ready` is given its address."""
    _check_listening(at)
    security = keys.security(at)
    _serve(lambda: _Scheduler(host=at.url(), security=security, dashboard=False, jupyter=False), at, ready)


def work(cluster: Cluster, listen: str | None, jobs: int, ready: Callable[[str], None]) -> None:
    """Until it is interrupted, or the scheduler ends. The scheduler fetches results from `listen`."""
    if listen is None and not is_loopback(cluster.host):
        raise UsageError("the scheduler must be able to call back; give this machine's address with --listen")
    at = Cluster(listen or LOOPBACK, cluster.keys)
    _check_listening(at)
    security = keys.security(cluster)
    reach(cluster, security)
    with TemporaryDirectory(prefix="jiboo-worker-") as scratch:
        _serve(
            lambda: _Worker(
                cluster.url(),
                host=at.url(port=0),
                name=f"{platform.node()}-{os.getpid()}",
                nthreads=jobs,
                security=security,
                local_directory=scratch,
                memory_limit=0,  # it would pause for good with a large model loaded
                death_timeout=60,
            ),
            at,
            ready,
        )


def _check_listening(at: Cluster) -> None:
    with suppress(ValueError):
        if ipaddress.ip_address(0 if not at.host.strip("0.") else at.host).is_unspecified:
            raise UsageError(f"{at.address} is every network at once; give this machine's address on one")


def _serve(make: Callable[[], Any], at: Cluster, ready: Callable[[str], None]) -> None:
    async def serve() -> None:
        node = make()
        try:
            await node
        except (OSError, RuntimeError, ValueError) as error:
            cause = getattr(error.__cause__ or error, "strerror", None) or error.__cause__ or error
            raise ClusterError(f"cannot start on {at.address}: {cause}") from error
        try:
            quieten(logging.WARNING)
            ready(node.address)
            await node.finished()
        finally:
            quieten(logging.CRITICAL)
            await node.close()

    quieten(logging.CRITICAL)
    with dask.config.set(_SETTINGS):
        asyncio.run(serve())
