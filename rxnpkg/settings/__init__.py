"""One validated model per verb, shared by the command line, the Python API and recipes."""
