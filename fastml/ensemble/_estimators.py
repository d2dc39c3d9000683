"""The base of an ensemble that stores its trees packed, and builds `estimators_` when it is first read."""

import operator
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, ClassVar, Self

import numpy as np

from .._core.compat.state import State, snapshot
from .._core.validation.fitting import check_fitted
from ..base import BaseEstimator
from ..tree._base import _DecisionTree
from ..tree._tree import Tree
from ._packed_trees import CompactTree, PackedTrees, compact_tree


def without_tree(estimator: _DecisionTree) -> _DecisionTree:
    """Return a copy of a fitted tree estimator that has all its attributes but `tree_`."""
    member = snapshot(estimator)
    del member.tree_
    return member


def _read_only(tree: Tree) -> Tree:
    """Replace a tree's arrays by views that cannot be made writable again."""
    for name, array in vars(tree).items():
        if isinstance(array, np.ndarray):
            owner = array if array.base is None else array.copy()
            owner.flags.writeable = False
            setattr(tree, name, owner.view())
    return tree


def _is_writable(tree: Tree) -> bool:
    return any(array.flags.writeable for array in vars(tree).values() if isinstance(array, np.ndarray))


def _fields(trees: Sequence[Tree]) -> list[Any]:
    return list(chain.from_iterable(map(dict.values, map(vars, trees))))


def _in_order(estimators: Any) -> Any:
    """Return a list of estimators as it is, and a booster's array of them stage by stage."""
    return estimators.ravel() if isinstance(estimators, np.ndarray) else estimators


class _EstimatorList:
    """The `estimators_` that a program holds and may edit, and the packed trees that they now stand for.

    A tree whose arrays are read-only can change only by assignment, which a comparison of identities shows. A tree
    with a writable array is packed again for each call.
    """

    def __init__(self, estimators: Any, packed: PackedTrees | None = None) -> None:
        self.estimators = estimators
        self.known: dict[tuple[int, ...], tuple[list[Any], CompactTree]] = {}  # the fields keep their ids in use
        self.last: tuple[list[Any], PackedTrees] | None = None
        if packed is not None:
            self._remember(self._current_trees(), packed)

    def _current_trees(self) -> list[Tree]:
        trees: list[Any] = [getattr(estimator, "tree_", None) for estimator in _in_order(self.estimators)]
        if set(map(type, trees)) != {Tree}:
            raise ValueError(
                "estimators_ must hold one or more of fastml's fitted decision trees. Convert scikit-learn's with "
                "fastml.from_sklearn."
            )
        return trees

    def _remember(self, trees: list[Tree], packed: PackedTrees) -> None:
        fixed = [
            (_fields([tree]), stored)
            for tree, stored in zip(trees, packed.trees, strict=True)
            if not _is_writable(tree)
        ]
        self.known = {tuple(map(id, fields)): (fields, stored) for fields, stored in fixed}
        self.last = (_fields(trees), packed) if len(fixed) == len(trees) else None

    def packed(self) -> PackedTrees:
        trees, last = self._current_trees(), self.last
        fields = _fields(trees)
        if last and len(fields) == len(last[0]) and all(map(operator.is_, fields, last[0])):
            return last[1]
        found = [self.known.get(tuple(map(id, vars(tree).values()))) for tree in trees]
        packed = PackedTrees(
            (entry[1] if entry else compact_tree(tree) for tree, entry in zip(trees, found, strict=True)),
            n_groups=len(trees) // len(self.estimators),
        )
        self._remember(trees, packed)
        return packed


class _PackedEnsemble(BaseEstimator):
    """An ensemble whose `estimators_` is a list of decision trees. Read its trees through `_packed_trees`."""

    _unsaved: ClassVar[tuple[str, ...]] = ("_listed",)

    _trees: PackedTrees
    _members: list[_DecisionTree]  # the estimators, without their `tree_`
    _listed: _EstimatorList | None = None  # once it exists, it overrides those two

    def _store_trees(self, trees: PackedTrees, members: list[_DecisionTree]) -> None:
        self._trees, self._members = trees, members
        vars(self).pop("_listed", None)

    def _extend_trees(self, before: Self | None, trees: list[CompactTree], members: list[_DecisionTree]) -> None:
        """Store a forest's new trees after those that it had. The estimators that a program holds stay in its list."""
        if before is None:
            return self._store_trees(PackedTrees(trees), members)
        self._store_trees(PackedTrees([*before._packed_trees().trees, *trees]), before._current_members() + members)
        if before._listed is not None:
            added = (snapshot(own, tree_=_read_only(tree.expand())) for own, tree in zip(members, trees, strict=True))
            self._listed = _EstimatorList([*before._listed.estimators, *added], self._trees)

    def _has_trees(self) -> bool:
        return "_trees" in vars(self) if self._listed is None else len(self._listed.estimators) > 0

    def _packed_trees(self) -> PackedTrees:
        return self._trees if self._listed is None else self._listed.packed()

    def _current_members(self) -> list[_DecisionTree]:
        return self._members if self._listed is None else list(map(without_tree, _in_order(self._listed.estimators)))

    def _arrange(self, estimators: list[Any]) -> Any:
        """Return the estimators in the container that `estimators_` is."""
        return estimators

    def _build_estimators(self) -> Iterator[_DecisionTree]:
        """Yield the fitted trees one at a time, and keep none of them."""
        trees = self._packed_trees()
        self._require_consistent("estimators_", len(members := self._current_members()) == len(trees))
        return (snapshot(member, tree_=trees.tree(i)) for i, member in enumerate(members))

    @property
    def estimators_(self) -> list[Any]:
        """The fitted trees, which are built from the packed ones when this is first read.

        Adding, removing or replacing a tree takes effect. The arrays of each `tree_` are read-only, so to change one,
        assign an edited copy in its place.

        Returns
        -------
        list or ndarray of DecisionTreeClassifier or DecisionTreeRegressor
            The trees, in the order in which their predictions are added. A booster has a row of them for each stage.
        """
        if self._listed is None:
            check_fitted(self)
            estimators = list(self._build_estimators())
            for estimator in estimators:
                _read_only(estimator.tree_)
            vars(self).setdefault("_listed", _EstimatorList(self._arrange(estimators), self._trees))
        return vars(self)["_listed"].estimators

    @estimators_.setter
    def estimators_(self, estimators: list[Any]) -> None:
        listed = _EstimatorList(estimators)
        if self._listed is not None:
            listed.known = self._listed.known
        self._listed = listed

    def __getstate__(self) -> State:
        if self._listed is None:
            return super().__getstate__()
        return super().__getstate__() | {"_trees": self._packed_trees(), "_members": self._current_members()}

    def __bool__(self) -> bool:
        return True  # otherwise its length would decide, which needs a fit

    def __len__(self) -> int:
        check_fitted(self)
        return len(self._members) // self._trees.n_groups if self._listed is None else len(self._listed.estimators)

    def __getitem__(self, index: Any) -> Any:
        return self.estimators_[index]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.estimators_)
