"""The jobs in plain torch.sparse, over dense blocks of rows: what one would write without kernels."""

import torch

from benchmarks.workload import TOP_OVERALL, TOP_PER_NODE, beta_of

BLOCK_CELLS = 2**27


class Plain:
    def __init__(self, graph):
        self.a, self.n, self.device = graph.adjacency.double(), graph.num_nodes, graph.device
        self.starts, self.neighbours = self.a.crow_indices(), self.a.col_indices()
        self.degree = self.starts.diff()
        self.block = max(BLOCK_CELLS // self.n, 1)

    def _links(self, nodes):
        """(which of the nodes, its neighbour) for each of their links."""
        sizes = self.degree[nodes]
        owner = torch.repeat_interleave(sizes)
        shift = self.starts[nodes] - sizes.cumsum(0) + sizes
        return owner, self.neighbours[torch.arange(len(owner), device=self.device) + shift[owner]]

    def _columns(self, nodes):
        """A[:, nodes], dense."""
        column, row = self._links(nodes)
        block = torch.zeros(self.n, len(nodes), dtype=torch.float64, device=self.device)
        block[row, column] = 1
        return block

    def _two_step(self, index, nodes):
        """RA or IC, [n, nodes]."""
        links = self._columns(nodes)
        if index == "ra":
            return torch.sparse.mm(self.a, links / self.degree.clamp(min=1)[:, None])
        column, middle = self._links(nodes)
        path, end = self._links(middle)
        widest = torch.full((links.numel(),), 2, device=self.device)
        widest.scatter_reduce_(0, end * len(nodes) + column[path], self.degree[middle][path], "amax")
        capacity = (links + torch.sparse.mm(self.a, links) / (widest.view_as(links) - 1)) ** beta_of(index)
        capacity[nodes, torch.arange(len(nodes), device=self.device)] = 0
        return capacity

    def _half(self, index, nodes):
        block = self._two_step(index, nodes)
        return block if index == "ra" else torch.sparse.mm(self.a, block)

    def _blocks(self):
        return torch.arange(self.n, device=self.device).split(self.block)

    def score(self, index, pairs):
        x, y = pairs if index == "ra" else torch.cat([pairs, pairs.flip(0)], dim=1)
        out = torch.zeros(len(x), dtype=torch.float64, device=self.device)
        for nodes in self._blocks():
            here = ((x >= nodes[0]) & (x <= nodes[-1])).nonzero().squeeze(1)
            out[here] = self._half(index, nodes)[y[here], x[here] - nodes[0]]
        return out if index == "ra" else out.view(2, -1).sum(0)

    def _open_scores(self, index, nodes):
        """[nodes, n], with 0 for the node itself and its neighbours."""
        scores, links = self._half(index, nodes), self._columns(nodes)
        if index != "ra":
            for middles in links.any(1).nonzero().squeeze(1).split(self.block):
                scores += self._two_step(index, middles) @ links[middles]
        scores[nodes, torch.arange(len(nodes), device=self.device)] = 0
        return scores.masked_fill_(links > 0, 0).T

    def predict(self, index):
        found = []
        for nodes in self._blocks():
            best = self._open_scores(index, nodes).triu(int(nodes[0]) + 1).flatten().topk(TOP_OVERALL)
            found.append((nodes[best.indices // self.n], best.indices % self.n, best.values))
        x, y, values = map(torch.cat, zip(*found))
        order = values.topk(TOP_OVERALL).indices
        return tuple(column[order][values[order] > 0].cpu().numpy() for column in (x, y, values))

    def recommend(self, index):
        values, y = map(
            torch.cat, zip(*(self._open_scores(index, nodes).topk(TOP_PER_NODE) for nodes in self._blocks()))
        )
        return tuple(
            column.cpu().numpy()
            for column in ((values > 0).nonzero()[:, 0], y[values > 0], values[values > 0])
        )
