"""Ray Data, Train and Tune around the packages below."""
