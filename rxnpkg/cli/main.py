"""The `rxn` command."""

import argparse
import logging
import os
import signal
import sys
from collections.abc import Sequence
from pkgutil import resolve_name

from rxnpkg import process
from rxnpkg.cli.arguments import add_arguments
from rxnpkg.errors import RxnError
from rxnpkg.verbs import VERBS

# How each verb's result is printed. The others say all they have to in their log.
_SHOW = {
    "prepare": "rxnpkg.cli.results:show_dataset",
    "train": "rxnpkg.cli.results:show_bundle",
    "pretrain": "rxnpkg.cli.results:show_bundle",
    "tune": "rxnpkg.cli.results:show_sweep",
    "evaluate": "rxnpkg.cli.results:show_scores",
    "predict": "rxnpkg.cli.answers:show_predict",
    "plate": "rxnpkg.cli.answers:show_plate",
    "models": "rxnpkg.cli.answers:show_models",
}


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object) -> None:  # type: ignore[override]
        from importlib.metadata import version

        print(f"rxnpkg {version('rxnpkg')}")
        parser.exit()


def parser() -> argparse.ArgumentParser:
    root = argparse.ArgumentParser(prog="rxn", description="Predicts reaction conditions and yields.")
    root.add_argument(
        "--version", action=_Version, nargs=0, default=argparse.SUPPRESS, help="show the version and exit"
    )
    commands = root.add_subparsers(dest="verb", metavar="COMMAND", required=True)
    for name, verb in VERBS.items():
        about = verb.settings.__doc__ or ""
        command = commands.add_parser(name, help=about.partition("\n")[0], description=about, allow_abbrev=False)
        add_arguments(command, verb.settings)
    return root


def main(arguments: Sequence[str] | None = None) -> int:
    values = vars(parser().parse_args(arguments))
    verb = values.pop("verb")
    show_progress()
    # So that `kill` and `ray job stop` clean up as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    process.collect_garbage_rarely()
    try:
        result = VERBS[verb](**values)
        for step, outcome in result if verb == "run" else [(verb, result)]:
            if step in _SHOW:
                resolve_name(_SHOW[step])(outcome)
            sys.stdout.flush()
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (RxnError, OSError) as error:
        if isinstance(error, OSError) and error.errno and not error.filename:
            raise  # its message alone would not say what went wrong
        print(f"rxn {verb}: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print(f"rxn {verb}: interrupted", file=sys.stderr)
        return 130
    return 0


def show_progress() -> None:
    """Sends our log to standard error, which leaves standard output to results."""
    log = logging.getLogger("rxnpkg")
    log.handlers, log.propagate = [logging.StreamHandler()], False
    log.setLevel(logging.INFO)
