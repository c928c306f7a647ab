"""Graphs, tokens and fingerprints as Arrow columns, and similarity search."""
