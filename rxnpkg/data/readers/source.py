"""One input file, opened: its format, the meaning of its columns, and its rows."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

import polars as pl
from upath import UPath

from rxnpkg import storage
from rxnpkg.data import columns, values
from rxnpkg.data.readers import layout, lowe, reaxys, yields
from rxnpkg.data.readers.table import Batch, Chosen, Table, as_cell
from rxnpkg.data.schema import DATASET, RAW
from rxnpkg.errors import RxnError

FORMATS = {
    **dict.fromkeys([".csv", ".tsv", ".tab", ".txt", ".surf", ".smi", ".smiles", ".cxsmiles"], "delimited"),
    **dict.fromkeys([".xlsx", ".xlsm", ".xls", ".xlsb", ".ods"], "excel"),
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
    **dict.fromkeys([".jsonl", ".ndjson"], "jsonl"),
    **dict.fromkeys([".rxn", ".rdf"], "mdl"),
    ".rsmi": "lowe",
    ".pb": "ord",
}

# A product column beside a whole reaction, which `prepare` checks the reaction against.
STATED_PRODUCT = "stated_product"
_OURS = {*RAW, *DATASET, "row", "input_file", "unknown_reagents", "alternatives", STATED_PRODUCT}
# Curation derives these again when one of our datasets is the input.
_DERIVED = {"substrates", "product", "centres"}


def format_of(path: UPath) -> str | None:
    return FORMATS.get("." + path.name.lower().removesuffix(".gz").rpartition(".")[2])


def split_sheet(source: str | UPath) -> tuple[str | UPath, str | None]:
    """`screens.xlsx#Plate 2` names a sheet."""
    for suffix, reader in FORMATS.items():
        if reader == "excel" and (at := str(source).lower().find(suffix + "#")) >= 0:
            return str(source)[: at + len(suffix)], str(source)[at + len(suffix) + 1 :]
    return source, None


class Source:
    """Opening checks the headers. `settle_yields` comes next if the yields are wanted, then `batches`."""

    def __init__(self, path: UPath, chosen: Chosen = (), sheet: str | None = None, name: str = "") -> None:
        self.path, self.name = path, name or path.name
        with self._naming_the_file():
            self.table = _open(path, chosen, sheet)
            first = next(self.table.batches(), None)
            self.schema = first.cells.schema if first else dict.fromkeys(self.table.headers, pl.String())
            text = first.cells.select(pl.selectors.string()) if first else pl.DataFrame()
            holds_reactions = [column.name for column in text if column.str.contains(">", literal=True).any()]
            overridden = {kind for kind, _ in chosen}
            chosen = [*chosen, *(pair for pair in self.table.columns if pair[0] not in overridden)]
            derived = _DERIVED if set(self.table.headers) >= _DERIVED else set()
            headers = [header for header in self.table.headers if header not in derived]
            meanings = columns.assign(headers, chosen, holds_reactions)
        units = columns.in_units_row(meanings, text.row(0, named=True) if text.height else {})
        self._skip = 1 if units else 0
        self.layout = layout.Layout(meanings | units)
        whole = set(self.layout.headers("reaction")) & set(holds_reactions)
        self._checked_products = self.layout.headers("product") if whole else []
        self.user_columns: dict[str, str] = {}
        for header in headers:
            if header not in self.layout.meanings or header in self._checked_products:
                name = header
                while name in _OURS or (name != header and name in headers):
                    name += "_input"
                self.user_columns[header] = name

    def settle_yields(self, unit: str = "auto") -> None:
        for header in self.layout.headers("yield_percent"):
            if unit != "auto" or self.table.yields_are_percent:
                self.layout.yield_factors[header] = 100 if unit == "fraction" else 1
                continue
            with self._naming_the_file():
                cells = (texts(batch.cells[header]) for batch in self.table.batches())
                self.layout.yield_factors[header] = yields.factor(header, cells)

    def batches(self, limit: int | None = None) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
        """RAW columns with `row`, `STATED_PRODUCT` and the user's other columns; and the cells as they were.

        `id` is null where the file gives none.
        """
        with self._naming_the_file():
            for number, whole in enumerate(self.table.batches()):
                batch = whole.slice(0 if number else self._skip, limit)
                if batch.rows:
                    yield self._raw(batch), batch.cells
                if limit is not None and (limit := limit - len(batch.rows)) <= 0:
                    return

    def _raw(self, batch: Batch) -> pl.DataFrame:
        count = len(batch.rows)
        cells = {header: texts(batch.cells[header]) for header in self.layout.meanings}
        raw = self.layout.convert(cells, count)
        if batch.errors:
            raw["error"] = [theirs or ours for theirs, ours in zip(batch.errors, raw["error"], strict=True)]
        for reagents, more in zip(raw["reagents"], batch.reagents, strict=False):
            reagents += more
        headers = " ".join(self.layout.headers("yield_percent"))
        basis = self.table.yield_basis or values.yield_basis(headers)
        products = self.layout.structures(cells, "product", count) if self._checked_products else [None] * count
        return layout.frame(raw).with_columns(
            pl.col("yield_basis").fill_null(pl.lit(None if basis == "unknown" else basis, pl.String)),
            pl.Series("row", batch.rows, pl.Int64),
            pl.Series(STATED_PRODUCT, products, pl.String),
            *(batch.cells[header].alias(name) for header, name in self.user_columns.items()),
        )

    @contextmanager
    def _naming_the_file(self) -> Iterator[None]:
        try:
            yield
        except RxnError as error:
            raise type(error)(f"{self.name}: {error}") from None
        except UnicodeError:
            raise RxnError(f"{self.name} is not UTF-8 text: save it as UTF-8") from None
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise RxnError(f"{self.name} is damaged or cut short: {error}") from None
        except FileNotFoundError:
            raise RxnError(f"There is no file {self.path}") from None
        except OSError as error:
            raise RxnError(f"Cannot read {self.name}: {error}") from None


def open_source(source: str | UPath, chosen: Chosen = ()) -> Source:
    path, sheet = split_sheet(source)
    return Source(storage.location(path), chosen, sheet)


def _open(path: UPath, chosen: Chosen, sheet: str | None) -> Table:
    if not (name := format_of(path)):
        raise RxnError(f"its ending is none of {', '.join(FORMATS)}, each with or without .gz")
    reader = import_module(f"{__package__}.{name}")
    table = reader.read(path, chosen, sheet) if sheet else reader.read(path, chosen)
    return reaxys.adapt(lowe.adapt(table))


def texts(column: pl.Series) -> list[str | None]:
    cells = column.to_list()
    return cells if column.dtype == pl.String else [as_cell(cell) for cell in cells]
