"""The Lasso and the elastic net, by coordinate descent.

`_fitting` chooses between two forms of the objective. `_gram` holds tall data as its Gram matrix, and solves a whole
path in one call of the kernel. `_rows` reads X itself, and `_working_sets` solves on a few of its columns at a time.
"""

from ._cross_validated import ElasticNetCV, LassoCV
from ._estimators import ElasticNet, Lasso
from ._path import enet_path, lasso_path

__all__ = ["ElasticNet", "ElasticNetCV", "Lasso", "LassoCV", "enet_path", "lasso_path"]
