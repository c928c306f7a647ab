"""Torch modules, which train on any host that has the featurized shards."""
