"""Linear support vector machines, with liblinear's objectives.

`_problem` gives all their losses one form. Under an L2 penalty `_l2` chooses between dual coordinate descent and
Newton's method, whose large systems `_newton_system` solves. `_l1` has the proximal Newton method for an L1 penalty.
"""

from ._svc import LinearSVC
from ._svr import LinearSVR

__all__ = ["LinearSVC", "LinearSVR"]
