"""Each peer's way to do each job, written as its experts would."""

from benchmarks.peers.graph_libraries import Igraph, NetworKit, NetworkX
from benchmarks.peers.graphblas import GraphBlas
from benchmarks.peers.scipy import Scipy
from benchmarks.peers.topn import SparseDotTopn

PEERS = {
    "SciPy": Scipy,
    "python-graphblas": GraphBlas,
    "sparse_dot_topn": SparseDotTopn,
    "igraph": Igraph,
    "NetworKit": NetworKit,
    "NetworkX": NetworkX,
}
