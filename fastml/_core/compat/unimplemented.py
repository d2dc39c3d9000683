"""The error for a name that a public module lacks. Importing a missing module raises Python's own."""

import opcode
from typing import Any, NoReturn


def _message(module: str, name: str) -> str:
    return (
        f"module {module!r} has no attribute {name!r}. fastml covers a part of scikit-learn, which `dir({module})` "
        f"lists. If you mean {module.replace('fastml', 'sklearn', 1)}.{name}, import that: the two libraries work "
        "together. Or keep every import of sklearn, and run the program with `python -m fastml.accel`."
    )


def raise_unimplemented(module: str, name: str, caller: Any) -> NoReturn:
    """Raise the error for a name that a public module lacks, which the frame `caller` asked for.

    `from module import name` would drop an AttributeError's message, so it gets an ImportError. Any other look-up needs
    the AttributeError, or `hasattr` would fail.
    """
    if name.startswith("_"):
        raise AttributeError(f"module {module!r} has no attribute {name!r}")
    if caller is not None and caller.f_code.co_code[caller.f_lasti] == opcode.opmap["IMPORT_FROM"]:
        raise ImportError(_message(module, name), name=module)
    raise AttributeError(_message(module, name))
