"""Entries of the inverse of a graph's matrix, for the indices that count walks of any length."""
