"""Reaction conditions and yields."""
