"""`python -m rxnpkg` is `rxn`."""

from rxnpkg.cli.main import main

raise SystemExit(main())
