"""Reactions, families, reagents and descriptors, on RDKit."""
