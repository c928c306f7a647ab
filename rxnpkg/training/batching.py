"""Batches cut from packed Arrow columns, with no Python object per molecule."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
from torch import Tensor

Batch = dict[str, Tensor]

# An atom's features, in their stored order, and how many values each takes.
ATOM_FEATURES = {
    "element": 119,
    "aromatic": 2,
    "charge": 5,
    "bracketed_hydrogens": 5,
    "degree": 8,
    "twice_bond_orders": 16,
    "in_aliphatic_ring": 2,
    "reacts": 2,
}
BOND_KINDS = 4
SLOTS = 3  # the first substrate, the other substrates, the product

_BUCKET = 50  # batches whose rows are sorted by length together


def collate(table: pa.Table) -> Batch:
    """Tensors for a table's rows.

    - `atoms` and `bonds` become one graph of all the molecules.
    - `bits` stay end to end, with `bit_counts` saying how many each row has.
    - Other lists, such as `tokens`, are padded with zeros, and `<name>_mask` says which places are real.
    - Numbers and fixed-size lists become [rows] and [rows, size].
    """
    columns = {name: table[name].combine_chunks() for name in table.column_names}
    arrays = _graph(columns.pop("atoms"), columns.pop("bonds")) if "atoms" in columns else {}
    for name, column in columns.items():
        if name == "bits":
            arrays |= {"bits": _flat(column), "bit_counts": _lengths(column)}
        elif pa.types.is_fixed_size_list(column.type):
            arrays[name] = _flat(column).reshape(len(column), column.type.list_size)
        elif pa.types.is_nested(column.type):
            lengths, values = _lengths(column), _flat(column)
            mask = np.arange(lengths.max()) < lengths[:, None]
            arrays[name], arrays[f"{name}_mask"] = np.zeros(mask.shape, values.dtype), mask
            arrays[name][mask] = values
        else:
            arrays[name] = column.to_numpy(zero_copy_only=False)
    return {name: _tensor(array) for name, array in arrays.items()}


def matrix_column(values: np.ndarray) -> pa.Array:
    """[rows, size] as a column that `collate` gives back in that shape."""
    return pa.FixedSizeListArray.from_arrays(np.ascontiguousarray(values).ravel(), values.shape[1])


def _graph(atoms: pa.Array, bonds: pa.Array) -> dict[str, np.ndarray]:
    counts = _lengths(atoms)
    atoms, bonds = atoms.flatten(), bonds.flatten()
    sizes = _lengths(atoms) // len(ATOM_FEATURES)
    edges = _flat(bonds).reshape(-1, 3).T.astype(np.int64)
    edges[:2] += np.repeat(_starts(sizes), _lengths(bonds) // 3)
    reaction = np.repeat(np.arange(len(counts)), counts)
    position = np.arange(len(sizes)) - _starts(counts)[reaction]
    slot = np.where(position == counts[reaction] - 1, SLOTS - 1, position.clip(max=1))
    return {
        "atoms": _flat(atoms).reshape(-1, len(ATOM_FEATURES)),
        "edge_index": edges[[1, 0]],
        "edge_kind": edges[2],
        "molecule_of_atom": np.repeat(np.arange(len(sizes)), sizes),
        "slot_of_molecule": reaction * SLOTS + slot,
        "molecule_counts": counts,
    }


def _flat(column: pa.Array) -> np.ndarray:
    return column.flatten().to_numpy(zero_copy_only=False)


def _lengths(column: pa.Array) -> np.ndarray:
    return pc.list_value_length(column).to_numpy()


def _starts(lengths: np.ndarray) -> np.ndarray:
    return np.cumsum(lengths) - lengths


def _tensor(array: np.ndarray) -> Tensor:
    kind = {"f": np.float32, "b": np.bool_}.get(array.dtype.kind, np.int64)
    return torch.from_numpy(array.astype(kind, order="C"))


def batches(table: pa.Table, size: int, rng: np.random.Generator | None = None) -> list[np.ndarray]:
    """Row positions, each exactly once, shuffled if `rng` is given. Texts of like length go together."""
    order = np.arange(len(table)) if rng is None else rng.permutation(len(table))
    if "tokens" in table.column_names:
        lengths = _lengths(table["tokens"])[order]
        order = order[np.lexsort((lengths, np.arange(len(order)) // (size * _BUCKET)))]
    cut = [order[start : start + size] for start in range(0, len(order), size)]
    return cut if rng is None else [cut[i] for i in rng.permutation(len(cut))]


def load(table: pa.Table, rows: np.ndarray, device: torch.device) -> Batch:
    return {name: value.to(device) for name, value in collate(table.take(rows)).items()}


def predict(
    network: torch.nn.Module,
    table: pa.Table,
    batch_size: int | None = None,
    method: Callable[[Batch], Tensor] | None = None,
) -> np.ndarray:
    """The output of the network, or of one of its methods, for each row, in order and in full precision."""
    network.eval()
    device = next(network.parameters()).device
    table = table.combine_chunks()
    cut = batches(table, batch_size or max(getattr(part, "predicts_at_once", 128) for part in network.modules()))
    with torch.inference_mode():
        outputs = torch.cat([(method or network)(load(table, rows, device)) for rows in cut])
    return outputs.cpu().numpy()[np.argsort(np.concatenate(cut))]
