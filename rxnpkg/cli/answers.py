"""How answers, plates and the registry print."""

import json
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from rxnpkg.errors import RxnError

if TYPE_CHECKING:
    from rxnpkg.cluster.scoring import Written
    from rxnpkg.inference.plates import Plate


def show_predict(result: "list[dict[str, Any]] | Written") -> None:
    """For reading in a terminal, and as JSON Lines in a pipe."""
    if not isinstance(result, list):
        failures = f" {result.failed:,} of them give an error, with its reason." if result.failed else ""
        print(f"{result.out} holds {result.rows:,} answers.{failures}")
        return
    if sys.stdout.isatty():
        print("\n\n".join(map(describe, result)))
    else:
        print("\n".join(map(json.dumps, result)))
    if all(answer["error"] for answer in result):
        raise RxnError(f"Nothing could be answered: {result[0]['error']}")


def describe(answer: dict[str, Any]) -> str:
    from rxnpkg.inference.export import contents

    lines = [f"{answer['id']}: {answer['reaction'] or ''}"]
    if answer["error"]:
        lines.append(f"Error: {answer['error']}")
    elif labels := " and ".join(filter(None, answer["models"].values())):
        lines.append(f"Family {answer['family']}, answered by {labels}")
    lines += [f"Warning: {note}" for note in answer["notes"]]
    lines += [f"Another site could give: {other}" for other in answer["alternatives"]]
    if answer["yield"]:
        lines.append(f"Yield under the stated conditions: {_yield(answer['yield'])}")
    if answer["conditions"]:
        rows = [
            [str(rank), ", ".join(contents(each)), _chance(each["probability"]), _yield(each["yield"])]
            for rank, each in enumerate(answer["conditions"], 1)
        ]
        lines += ["", *_table(["", "conditions", "likelihood", "yield (90% interval)"], rows)]
    if answer["precedents"]:
        rows = [
            [
                each["source"] or each["id"],
                f"{each['similarity']:.2f}",
                ", ".join(contents(each)),
                "" if each["yield_percent"] is None else f"{each['yield_percent']:.0f}%",
            ]
            for each in answer["precedents"][:3]
        ]
        lines += ["", *_table(["precedent", "similarity", "conditions", "yield"], rows)]
    return "\n".join(map(_printable, lines))


def show_plate(plate: "Plate") -> None:
    from rxnpkg.inference.export import contents

    rows = [[w["well"], ", ".join(contents(w)), _chance(w["probability"]), _yield(w["yield"])] for w in plate.wells]
    table = _table(["well", "conditions", "likelihood", "yield (90% interval)"], rows)
    _print([plate.reaction, *(f"Warning: {note}" for note in plate.notes), "", *table])


def show_models(entries: list[dict[str, Any]]) -> None:
    if not entries:
        print("The registry is empty. `rxn tune` and `rxn models add NAME BUNDLE` add to it.")
        return
    rows = [
        [
            f"{e['name']}@{e['version']}",
            "promoted" if e["promoted"] else "",
            e["task"],
            e["model"] or "",
            ", ".join(e["families"]),
            _headline(e["summary"]),
            e["added"][:10],
        ]
        for e in entries
    ]
    _print(_table(["version", "state", "task", "model", "families", "held out", "added"], rows))
    for entry in entries:
        if "place" in entry:
            _print(["", *_scores(entry["summary"]), f"Bundle: {entry['place']}"])


def _scores(summary: dict[str, Any] | None) -> list[str]:
    if not summary:
        return []
    columns = list({column: None for scores in summary["scores"].values() for column in scores})
    rows = [[name, *(_figure(s.get(column)) for column in columns)] for name, s in summary["scores"].items()]
    return [*_table([f"{summary['rows']:,} held-out rows", *columns], rows), ""]


def _headline(summary: dict[str, Any] | None) -> str:
    if not summary:
        return ""
    return f"{summary['metric']} {_figure(summary['scores'][summary['model']][summary['metric']])}"


def _figure(value: float | None) -> str:
    return "" if value is None else f"{value:.3f}"


def _chance(probability: float | None) -> str:
    if probability is None:
        return ""
    return "<1%" if probability < 0.005 else f"{probability:.0%}"


def _yield(estimate: dict[str, Any] | None) -> str:
    if not estimate:
        return ""
    from rxnpkg.inference.export import remark

    return f"{estimate['value']:.0f}% ({estimate['low']:.0f}-{estimate['high']:.0f}) {remark(estimate)}"


def _table(headers: Sequence[str], rows: Sequence[Sequence[str]]) -> list[str]:
    """Aligned lines, without the columns that are empty."""
    widths = {i: max(len(row[i]) for row in (headers, *rows)) for i in range(len(headers)) if any(r[i] for r in rows)}
    return ["  ".join(row[i].ljust(width) for i, width in widths.items()).rstrip() for row in (headers, *rows)]


def _printable(line: str) -> str:
    """Cells of the user's files must not drive the terminal."""
    return "".join(character if character.isprintable() else " " for character in line)


def _print(lines: Iterable[str]) -> None:
    print("\n".join(map(_printable, lines)))
