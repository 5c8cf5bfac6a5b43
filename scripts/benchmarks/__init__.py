"""What scripts/bench and scripts/gpu-check run."""
