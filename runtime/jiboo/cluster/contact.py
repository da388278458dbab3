"""The first word with a scheduler, so that a failure is told in one line and by its cause."""

import asyncio
import logging
import socket
import ssl
from concurrent.futures import ThreadPoolExecutor

from distributed import Security
from distributed.core import rpc

from jiboo.cluster.address import Cluster, ClusterError

PATIENCE_S = 10.0


def quieten(level: int) -> None:
    for name in ("distributed", "distributed.client", "tornado", "tornado.application"):
        logging.getLogger(name).setLevel(level)


def reach(cluster: Cluster, security: Security) -> None:
    async def ask() -> None:
        arguments = security.get_connection_args("client")  # type: ignore[no-untyped-call]
        async with rpc(cluster.url(), connection_args=arguments, timeout=PATIENCE_S) as scheduler:  # type: ignore[no-untyped-call]
            await asyncio.wait_for(scheduler.identity(), 2 * PATIENCE_S)

    quieten(logging.CRITICAL)
    try:
        with ThreadPoolExecutor(1) as pool:  # the caller's thread may have an event loop already
            pool.submit(asyncio.run, ask()).result()
    except Exception as error:
        raise ClusterError(f"{cluster.address}: {_cause(error, cluster)}") from error


def _cause(error: BaseException | None, cluster: Cluster) -> str:
    while error:
        if isinstance(error, ssl.SSLCertVerificationError):
            return "the scheduler has other keys than these"
        if isinstance(error, socket.gaierror):
            return "there is no machine of that name"
        if isinstance(error, ConnectionRefusedError) or "ConnectionRefusedError" in str(error):
            return "no scheduler is listening there; `jiboo cluster scheduler` starts one"
        error = error.__cause__ or error.__context__
    keys = "--keys are given if it has them" if cluster.keys is None else "it was started with these keys"
    return f"no scheduler answered; check that it can be reached, and that {keys}"
