"""A back end for NetworkX, as in `nx.adamic_adar_index(G, pairs, backend="tplink")`.

Every `import networkx` loads this file, so it imports nothing that takes time.
"""

from typing import Any

# The functions of NetworkX that the back end has, and the index that computes each.
INDEX_OF_FUNCTION = {
    "adamic_adar_index": "aa",
    "jaccard_coefficient": "jaccard",
    "preferential_attachment": "pa",
    "resource_allocation_index": "ra",
}


def backend_info() -> dict[str, Any]:
    """Describe the back end to NetworkX, which adds this to the documentation of its functions."""
    return {
        "backend_name": "tplink",
        "project": "tplink-graph",
        "package": "tplink",
        "short_summary": "Link prediction on PyTorch and Numba.",
        "functions": {
            function: {"additional_docs": "Graphs with self-loops are not supported."}
            for function in INDEX_OF_FUNCTION
        },
    }
