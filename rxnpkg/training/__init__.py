"""Batching and the one training loop."""
