"""Checking the trees in a loaded estimator.

scikit-learn's compiled code follows their indices without checking them, so a damaged or forged
file could make it read outside its arrays, or never end.
"""

from typing import TYPE_CHECKING

import numpy as np

from pipeline.scikit.trust import held_objects

if TYPE_CHECKING:
    from sklearn.ensemble._hist_gradient_boosting.predictor import TreePredictor
    from sklearn.neighbors import BallTree, KDTree
    from sklearn.tree._tree import Tree

_NO_CHILD = -1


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


def _decision_tree_is_sound(tree: "Tree", feature_count: int) -> bool:
    if not 0 < tree.node_count <= tree.capacity:
        return False
    splits = np.flatnonzero(tree.children_left != _NO_CHILD)
    return (
        _point_to_later_nodes(splits, tree.children_left)
        and _point_to_later_nodes(splits, tree.children_right)
        and _are_in_range(tree.feature[splits], feature_count)
    )


def _boosted_tree_is_sound(tree: "TreePredictor", feature_count: int) -> bool:
    nodes = tree.nodes
    splits = np.flatnonzero(nodes["is_leaf"] == 0)
    categorical_splits = nodes[splits][nodes["is_categorical"][splits] != 0]
    return (
        len(nodes) > 0
        and _point_to_later_nodes(splits, nodes["left"])
        and _point_to_later_nodes(splits, nodes["right"])
        and _are_in_range(nodes["feature_idx"][splits], feature_count)
        and _are_in_range(categorical_splits["bitset_idx"], len(tree.raw_left_cat_bitsets))
    )


def _search_tree_is_sound(tree: "BallTree | KDTree") -> bool:
    rows, row_order, nodes, bounds = tree.get_arrays()
    splits = np.flatnonzero(nodes["is_leaf"] == 0)
    right_children = 2 * splits + 2  # the nodes are laid out as a binary heap
    return (
        0 < len(nodes) == bounds.shape[1]
        and _are_in_range(row_order, len(rows))
        and _are_in_range(right_children, len(nodes))
        and _are_in_range(nodes["idx_start"], len(row_order) + 1)
        and _are_in_range(nodes["idx_end"], len(row_order) + 1)
    )


def _point_to_later_nodes(splits: np.ndarray, children: np.ndarray) -> bool:
    """Return whether each split's child is a later node, so that every path ends in a leaf."""
    are_later = bool((children[splits] > splits).all())
    return are_later and _are_in_range(children[splits], len(children))


def _are_in_range(indices: np.ndarray, count: int) -> bool:
    return bool(((indices >= 0) & (indices < count)).all())
