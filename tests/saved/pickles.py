"""Reading the saved files, and describing what they hold."""

import io
import pickle

import numpy as np


class PublicOnly(pickle.Unpickler):
    def find_class(self, module, name):
        assert not (module.startswith("fastml") and "._" in f"{module}.{name}"), f"{module}.{name}"
        return super().find_class(module, name)


def read(path):
    return PublicOnly(io.BytesIO(path.read_bytes())).load()


def layout(value):
    """The names and types of the attributes, at every depth."""
    if isinstance(value, (list, tuple)):
        layouts = [layout(item) for item in value]
        return [found for i, found in enumerate(layouts) if found not in layouts[:i]]  # a loss curve's length varies
    if isinstance(value, np.ndarray):
        return value.dtype, value.ndim
    if isinstance(value, dict):
        return {name: layout(inner) for name, inner in value.items()}
    if type(value).__module__.startswith(("fastml.", "tests.")):
        return type(value).__name__, layout(value.__getstate__())
    return type(value)
