"""The entry point of every job: `ray job submit --working-dir rayjobs -- python run.py RECIPE --set KEY=VALUE`."""

import sys

from rxnpkg.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["run", *sys.argv[1:]]))
