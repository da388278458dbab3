"""The same jobs on several machines, through Dask. Dask is imported only when a cluster is used.

Whoever can talk to a Dask cluster can run any program on all of its machines. So nothing talks beyond
loopback except by TLS in which both ends show the cluster's certificate.
"""

from jiboo.cluster.address import Cluster, ClusterError

__all__ = ["Cluster", "ClusterError"]
