"""Exports a tree in Graphviz's DOT language."""

import html
import os
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .._core.validation.constraints import BOOL, NONE, Constraint, constrained, instance_of
from ._node_labels import LABEL_CONSTRAINTS, NodeLabels, Notation
from ._tree import LEAF

# Graphviz refuses control characters, so they are replaced by Unicode's symbols for them.
_CONTROL_PICTURES = {code: 0x2400 + code for code in range(32) if chr(code) not in "\n\t"}


def _escape_string(text: str) -> str:
    """Escape text for a quoted DOT string."""
    return text.translate(_CONTROL_PICTURES).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")


def _escape_html(text: str) -> str:
    """Escape text for an HTML-like label. Graphviz expands backslashes there too, and fails on a lone "]"."""
    return html.escape(text.translate(_CONTROL_PICTURES)).replace("\\", "\\\\").replace("]", "&#93;")


def _statements(labels: NodeLabels, filled: bool, ranked: bool, rotate: bool, is_html: bool) -> Iterator[str]:
    """Yield the DOT statements for the nodes and edges, and for their ranks if `ranked`."""
    ranks: dict[str, list[str]] = defaultdict(list)
    for node, parent, depth, is_hidden in labels.nodes():
        if is_hidden:
            label = '"(...)"'
        elif is_html:
            label = "<" + "<br/>".join(labels.lines(node)) + ">"
        else:
            label = '"' + "\\n".join(labels.lines(node)) + '"'
        fill = f', fillcolor="{"#C0C0C0" if is_hidden else labels.colour(node)}"' if filled else ""
        yield f"{node} [label={label}{fill}]"
        if parent == 0 and not is_hidden:
            is_left = bool(node == labels.tree.children_left[0])
            angle = 45 if is_left != rotate else -45
            yield f'0 -> {node} [labeldistance=2.5, labelangle={angle}, headlabel="{is_left}"]'
        elif parent >= 0:
            yield f"{parent} -> {node}"
        ranks["leaves" if is_hidden or labels.tree.children_left[node] == LEAF else str(depth)].append(str(node))
    for rank in sorted(ranks) if ranked else ():
        yield f"{{rank=same ; {'; '.join(ranks[rank])}}}"


@constrained(
    out_file=[Constraint("a path or a file", lambda f: isinstance(f, (str, os.PathLike)) or hasattr(f, "write")), NONE],
    leaves_parallel=[BOOL],
    rotate=[BOOL],
    special_characters=[BOOL],
    fontname=[instance_of(str)],
    **LABEL_CONSTRAINTS,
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
    """Describe a fitted decision tree in Graphviz's DOT language.

    Graphviz is not needed to write the text. To draw it, run a command such as `dot -Tsvg tree.dot -o tree.svg`. Names
    are escaped, so that they appear as typed.

    Parameters
    ----------
    decision_tree : DecisionTreeClassifier or DecisionTreeRegressor
        A fitted tree. scikit-learn's trees are accepted too, including those of its forests.
    out_file : str, path or file object, default=None
        Where to write the text. A path is written in UTF-8, and a file must be open for text. With None, the text is
        returned.
    max_depth : int, default=None
        The depth of the deepest nodes that are shown. Each branch below is drawn as "(...)". None shows the whole tree.
    feature_names : array-like of str, default=None
        A name for each feature. None gives "x[0]", "x[1]" and so on.
    class_names : array-like of str or bool, default=None
        A name for each class, in the order of `classes_`, to show each node's majority class. True gives "y[0]", "y[1]"
        and so on. It applies only to a classifier with one output.
    label : {"all", "root", "none"}, default="all"
        The nodes in which figures are preceded by their names, such as "samples = ".
    filled : bool, default=False
        Whether to colour each node: by its majority class and that class's margin, by its predicted value, or for
        several outputs by its purity.
    leaves_parallel : bool, default=False
        Whether to line up all the leaves on the last level.
    impurity : bool, default=True
        Whether to show each node's impurity.
    node_ids : bool, default=False
        Whether to show each node's number.
    proportion : bool, default=False
        Whether to show a node's rows as a percentage of all rows, and its classes as shares, in place of counts.
    rotate : bool, default=False
        Whether the tree runs from left to right, in place of from top to bottom.
    rounded : bool, default=False
        Whether the boxes have rounded corners.
    special_characters : bool, default=False
        Whether to write subscripts and the sign ≤, using Graphviz's HTML-like labels.
    precision : int or None, default=3
        The number of decimals in thresholds, impurities and values. None does not round them.
    fontname : str, default="helvetica"
        The font of all the text.

    Returns
    -------
    str or None
        The DOT text, or None if it was written to `out_file`.

    See Also
    --------
    plot_tree : Draw a tree with matplotlib.
    export_text : Write the rules of a tree as indented text.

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
    notation = (
        Notation(_escape_html, "{}<SUB>{}</SUB>", "&le;", "&#35;") if special_characters else Notation(_escape_string)
    )
    labels = NodeLabels(
        decision_tree, max_depth, feature_names, class_names, label, impurity, node_ids, proportion, precision, notation
    )
    styles = ", ".join(["filled"] * bool(filled) + ["rounded"] * bool(rounded))
    style, font = f', style="{styles}", color="black"' if styles else "", f'fontname="{_escape_string(fontname)}"'
    statements = [
        f"node [shape=box{style}, {font}]",
        *["graph [ranksep=equally, splines=polyline]"] * bool(leaves_parallel),
        f"edge [{font}]",
        *["rankdir=LR"] * bool(rotate),
        *_statements(labels, filled, leaves_parallel, rotate, special_characters),
    ]
    text = "digraph Tree {\n" + "".join(f"{statement} ;\n" for statement in statements) + "}"
    if out_file is None:
        return text
    if hasattr(out_file, "write"):
        out_file.write(text)
    else:
        Path(out_file).write_bytes(text.encode())
    return None
