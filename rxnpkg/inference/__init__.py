"""Bundles, the registry, and the answers made from them."""
