"""Extremely randomized trees (Geurts et al. 2006), which carry descriptors over to new substrates well."""

from typing import Any

import numpy as np

from rxnpkg.models.base import Context
from rxnpkg.models.yields.members import Design
from rxnpkg.models.yields.tabular import Tabular, side_by_side
from rxnpkg.models.yields.trials import Trials

_TREES = 120
_REHEARSAL_TREES = 30
_LEAVES = 2000  # about the most in a tree


class ExtraTrees(Tabular):
    """It learns with scikit-learn, and keeps only the trees' arrays."""

    rows = range(20_001)
    substrate_bits = 0

    def learn(self, design: Design, held_out: list[np.ndarray], context: Context) -> list[np.ndarray]:
        import torch
        from sklearn.ensemble import ExtraTreesRegressor

        features, residuals = self.table(design), design.residuals

        def grown(trees: int, rows: np.ndarray | slice) -> Any:
            leaf = max(2, len(features) // _LEAVES)
            forest = ExtraTreesRegressor(trees, max_features=0.3, min_samples_leaf=leaf, random_state=context.seed)
            forest.set_params(n_jobs=torch.get_num_threads()).fit(features[rows], residuals[rows])
            return forest.set_params(n_jobs=1)  # or the order of adding up predictions would vary

        trees = [estimator.tree_ for estimator in grown(_TREES, slice(None)).estimators_]
        roots = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])
        children = []
        for tree, root in zip(trees, roots, strict=True):
            pairs = np.stack([tree.children_left, tree.children_right], axis=1)
            # A leaf leads to itself, so that all trees can be walked to the same depth.
            children.append(root + np.where(pairs < 0, np.arange(tree.node_count)[:, None], pairs))
        self._state |= {
            "roots": roots.astype(np.int32),
            "children": np.concatenate(children).astype(np.int32).ravel(),
            "column": np.concatenate([tree.feature for tree in trees]).clip(min=0).astype(np.int32),
            "threshold": np.concatenate([tree.threshold for tree in trees]).astype(np.float32),
            "value": np.concatenate([tree.value.ravel() for tree in trees]).astype(np.float32),
            "depth": np.array([max(tree.max_depth for tree in trees)]),
        }
        return [grown(_REHEARSAL_TREES, ~held).predict(features[held]) for held in held_out]

    def combine(self, reactions: np.ndarray, conditions: np.ndarray, trials: Trials, start: np.ndarray) -> np.ndarray:
        features, trees = side_by_side(reactions, conditions, trials), self._state
        first = np.arange(0, features.size, features.shape[1])
        node = np.repeat(trees["roots"][:, None], len(trials), axis=1)
        for _ in range(trees["depth"][0]):
            right = features.take(first + trees["column"].take(node)) > trees["threshold"].take(node)
            node = trees["children"].take(2 * node + right)
        return trees["value"].take(node).mean(0, dtype=float)
