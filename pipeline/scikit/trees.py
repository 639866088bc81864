"""Checks the trees in a loaded estimator, as scikit-learn follows their indices without looking."""

from typing import TYPE_CHECKING

import numpy as np

from pipeline.scikit.trust import held_objects

if TYPE_CHECKING:
    from sklearn.ensemble._hist_gradient_boosting.predictor import TreePredictor
    from sklearn.neighbors import BallTree, KDTree
    from sklearn.tree._tree import Tree


def trees_are_sound(estimator: object) -> bool:
    """Return whether every index in its trees points at a node, feature or row that exists."""
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
    from sklearn.neighbors import BallTree, KDTree
    from sklearn.tree import BaseDecisionTree

    checks = []
    for part in held_objects(estimator):
        if isinstance(part, BaseDecisionTree) and hasattr(part, "tree_"):
            checks.append(_decision_tree_is_sound(part.tree_, part.n_features_in_))
        elif isinstance(part, HistGradientBoostingClassifier | HistGradientBoostingRegressor):
            for stage in getattr(part, "_predictors", []):
                checks += [_boosted_tree_is_sound(tree, part.n_features_in_) for tree in stage]
        elif isinstance(part, BallTree | KDTree):
            checks.append(_search_tree_is_sound(part))
    return all(checks)


def _decision_tree_is_sound(tree: "Tree", features: int) -> bool:
    if not 0 < tree.node_count <= tree.capacity:
        return False
    splits = np.flatnonzero(tree.children_left != -1)
    return (
        _lead_down(splits, tree.children_left)
        and _lead_down(splits, tree.children_right)
        and _below(tree.feature[splits], features)
    )


def _boosted_tree_is_sound(tree: "TreePredictor", features: int) -> bool:
    nodes = tree.nodes
    splits = np.flatnonzero(nodes["is_leaf"] == 0)
    by_category = nodes[splits][nodes["is_categorical"][splits] != 0]
    return (
        len(nodes) > 0
        and _lead_down(splits, nodes["left"])
        and _lead_down(splits, nodes["right"])
        and _below(nodes["feature_idx"][splits], features)
        and _below(by_category["bitset_idx"], len(tree.raw_left_cat_bitsets))
    )


def _search_tree_is_sound(tree: "BallTree | KDTree") -> bool:
    rows, order, nodes, bounds = tree.get_arrays()
    splits = np.flatnonzero(nodes["is_leaf"] == 0)
    last_children = 2 * splits + 2
    return (
        0 < len(nodes) == bounds.shape[1]
        and _below(order, len(rows))
        and _below(last_children, len(nodes))
        and _below(nodes["idx_start"], len(order) + 1)
        and _below(nodes["idx_end"], len(order) + 1)
    )


def _lead_down(splits: np.ndarray, children: np.ndarray) -> bool:
    """Return whether each split's child is a later node, so that every path ends in a leaf."""
    return _below(children[splits], len(children)) and bool((children[splits] > splits).all())


def _below(indices: np.ndarray, count: int) -> bool:
    return bool(((indices >= 0) & (indices < count)).all())
