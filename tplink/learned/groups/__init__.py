"""The signals of `stack` that come from directions, weights, times and node features, a group for each."""
