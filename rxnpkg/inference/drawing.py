"""Molecules as SVG, all at one bond length."""

from collections.abc import Sequence
from typing import Any

from rdkit import Chem
from rdkit.Chem import rdDepictor
from rdkit.Chem.Draw import rdMolDraw2D

from rxnpkg.chem.reactions import read_sides, smiles_of
from rxnpkg.errors import RowError

_MOST_ATOMS = 400  # of a reaction: laying out more takes seconds
_SHADE = (1.0, 0.68, 0.25)
_FAINTEST = 0.3  # weights below this are not shaded


def molecule(smiles: str, weights: Sequence[float] = ()) -> str:
    """`weights`, from 0 to 1 for each atom in the order of the SMILES, shade it."""
    mol = Chem.MolFromSmiles(smiles)
    rdDepictor.Compute2DCoords(mol, useRingTemplates=True)
    rdDepictor.StraightenDepiction(mol)
    canvas = rdMolDraw2D.MolDraw2DSVG(-1, -1)
    options = canvas.drawOptions()
    options.clearBackground, options.scalingFactor, options.bondLineWidth = False, 19, 1.4
    options.fixedFontSize, options.highlightRadius, options.padding = 15, 0.55, 0.06
    options.useAvalonAtomPalette()
    strengths = {atom: (w - _FAINTEST) / (1 - _FAINTEST) for atom, w in enumerate(weights) if w > _FAINTEST}
    shades = {atom: (*_SHADE, 0.1 + 0.6 * strength) for atom, strength in strengths.items()}
    rdMolDraw2D.PrepareAndDrawMolecule(
        canvas, mol, highlightAtoms=list(shades), highlightBonds=[], highlightAtomColors=shades
    )
    canvas.FinishDrawing()
    return canvas.GetDrawingText().partition("?>")[2].strip()


def reaction(smiles: str) -> dict[str, list[dict[str, Any]]] | None:
    """The `smiles` and `svg` of each of a reaction's `reactants` and `products`, if it can be drawn."""
    try:
        reactants, _, products = read_sides(smiles)
    except RowError:
        return None
    if sum(part.size for compound in reactants + products for part in compound) > _MOST_ATOMS:
        return None
    sides = {"reactants": map(smiles_of, reactants), "products": map(smiles_of, products)}
    return {name: [{"smiles": each, "svg": molecule(each)} for each in side] for name, side in sides.items()}
