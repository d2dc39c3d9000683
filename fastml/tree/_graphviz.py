"""A tree in Graphviz's DOT language."""

import html
import os
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .._core.validation.constraints import BOOL, NONE, Constraint, constrained, instance_of
from ._captions import CAPTION_OPTIONS, Captions, Notation
from ._tree import LEAF

# Graphviz refuses control characters, so they are shown as their pictures.
_PICTURES = {code: 0x2400 + code for code in range(32) if chr(code) not in "\n\t"}


def _quoted(text: str) -> str:
    return text.translate(_PICTURES).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")


def _marked_up(text: str) -> str:
    """Graphviz expands backslashes in these labels too, and trips over a lone closing bracket."""
    return html.escape(text.translate(_PICTURES)).replace("\\", "\\\\").replace("]", "&#93;")


def _statements(captions: Captions, filled: bool, ranked: bool, rotate: bool, markup: bool) -> Iterator[str]:
    ranks: dict[str, list[str]] = defaultdict(list)
    for node, parent, depth, is_hidden in captions.nodes():
        if is_hidden:
            label = '"(...)"'
        elif markup:
            label = "<" + "<br/>".join(captions.lines(node)) + ">"
        else:
            label = '"' + "\\n".join(captions.lines(node)) + '"'
        fill = f', fillcolor="{"#C0C0C0" if is_hidden else captions.colour(node)}"' if filled else ""
        yield f"{node} [label={label}{fill}]"
        if parent == 0 and not is_hidden:
            is_left = bool(node == captions.tree.children_left[0])
            angle = 45 if is_left != rotate else -45
            yield f'0 -> {node} [labeldistance=2.5, labelangle={angle}, headlabel="{is_left}"]'
        elif parent >= 0:
            yield f"{parent} -> {node}"
        ranks["leaves" if is_hidden or captions.tree.children_left[node] == LEAF else str(depth)].append(str(node))
    for rank in sorted(ranks) if ranked else ():
        yield f"{{rank=same ; {'; '.join(ranks[rank])}}}"


@constrained(
    out_file=[Constraint("a path or a file", lambda f: isinstance(f, (str, os.PathLike)) or hasattr(f, "write")), NONE],
    leaves_parallel=[BOOL],
    rotate=[BOOL],
    special_characters=[BOOL],
    fontname=[instance_of(str)],
    **CAPTION_OPTIONS,
)
def export_graphviz(
    decision_tree: Any,
    out_file: Any = None,
    *,
    max_depth: int | None = None,
    feature_names: Any = None,
    class_names: Any = None,
    label: str = "all",
    filled: bool = False,
    leaves_parallel: bool = False,
    impurity: bool = True,
    node_ids: bool = False,
    proportion: bool = False,
    rotate: bool = False,
    rounded: bool = False,
    special_characters: bool = False,
    precision: int | None = 3,
    fontname: str = "helvetica",
) -> str | None:
    """A fitted tree in DOT, which `dot -Tsvg tree.dot` draws. Names appear as typed.

    Parameters
    ----------
    decision_tree : DecisionTreeClassifier or DecisionTreeRegressor
    out_file : path or file, default=None
        A path is written in UTF-8. With None, the text is returned.
    max_depth, feature_names, class_names, label, filled, impurity, node_ids, proportion, rounded, precision
        As for `plot_tree`.
    leaves_parallel : bool, default=False
        Put all the leaves at the bottom.
    rotate : bool, default=False
        Grow from left to right.
    special_characters : bool, default=False
        Use subscripts and the sign ≤.
    fontname : str, default="helvetica"

    Examples
    --------
    >>> from fastml.tree import DecisionTreeRegressor
    >>> print(export_graphviz(DecisionTreeRegressor().fit([[0]], [7]), label="none"))
    digraph Tree {
    node [shape=box, fontname="helvetica"] ;
    edge [fontname="helvetica"] ;
    0 [label="0.0\\n1\\n7.0"] ;
    }
    """
    notation = Notation(_marked_up, "{}<SUB>{}</SUB>", "&le;", "&#35;") if special_characters else Notation(_quoted)
    captions = Captions(
        decision_tree, max_depth, feature_names, class_names, label, impurity, node_ids, proportion, precision, notation
    )
    styles = ", ".join(["filled"] * bool(filled) + ["rounded"] * bool(rounded))
    style, font = f', style="{styles}", color="black"' if styles else "", f'fontname="{_quoted(fontname)}"'
    statements = [
        f"node [shape=box{style}, {font}]",
        *["graph [ranksep=equally, splines=polyline]"] * bool(leaves_parallel),
        f"edge [{font}]",
        *["rankdir=LR"] * bool(rotate),
        *_statements(captions, filled, leaves_parallel, rotate, special_characters),
    ]
    text = "digraph Tree {\n" + "".join(f"{statement} ;\n" for statement in statements) + "}"
    if out_file is None:
        return text
    if hasattr(out_file, "write"):
        out_file.write(text)
    else:
        Path(out_file).write_bytes(text.encode())
    return None
