"""The Ray Serve graph and its page."""
