"""Converting models between fastml and scikit-learn."""

from typing import Any

from .counterparts import FASTML, SKLEARN


def to_sklearn(model: Any) -> Any:
    """Return a scikit-learn model that predicts as a fastml model does.

    Use it for tools that read scikit-learn's internals, such as shap and skl2onnx, or to deploy where fastml is not
    installed. It needs scikit-learn.

    Parameters
    ----------
    model : estimator
        A fastml estimator, fitted or not. The steps of a pipeline, and the estimators, splitter and scorers of a
        search, are converted too, also if that pipeline or search is scikit-learn's. Your own steps are copied.

    Returns
    -------
    estimator
        A new model of scikit-learn's class of the same name. `model` is unchanged.

    Raises
    ------
    ValueError
        If scikit-learn has no counterpart of the class or of an option, such as `MixedNB`, `categorical_features` in a
        tree or `metric="cosine"` in `KMeans`. An option that affects only how a model is fitted, such as `max_bins` or
        `optimizer`, is refused in an unfitted model and dropped from a fitted one.

    See Also
    --------
    from_sklearn : The reverse.

    Notes
    -----
    Predictions agree to rounding, except that each library chooses among equally distant neighbours in its own way.

    scikit-learn rounds X to float32 before it walks a tree. On float32 rows the two trees agree exactly. A float64
    value can take the other branch if rounding moves it across a threshold, as happens to Unix times in seconds.

    Examples
    --------
    >>> import fastml
    >>> model = fastml.to_sklearn(fastml.tree.DecisionTreeClassifier().fit([[0], [1]], ["no", "yes"]))
    >>> type(model).__module__, model.predict([[0.8]]).tolist()
    ('sklearn.tree._classes', ['yes'])
    """
    from .converter import Converter

    return Converter(FASTML, SKLEARN).convert_model(model)


def from_sklearn(model: Any) -> Any:
    """Return a fastml model that predicts as a scikit-learn model does.

    Use it to predict sooner with a model that is already fitted, or to save it in a form that later releases load.

    Parameters
    ----------
    model : estimator
        A scikit-learn estimator, fitted or not. The steps of a pipeline, and the estimators, splitter and scorers of a
        search, are converted too. A step that fastml lacks is copied, and so goes on running on scikit-learn.

    Returns
    -------
    estimator
        A new model of fastml's class of the same name. `model` is unchanged.

    Raises
    ------
    ValueError
        If fastml has no counterpart of the model's class.

    See Also
    --------
    to_sklearn : The reverse.

    Notes
    -----
    Predictions agree to rounding, except that each library chooses among equally distant neighbours in its own way.

    scikit-learn rounds X to float32 before it walks a tree, and fastml does not. So each threshold moves, by less than
    float32's precision, to where every float64 value takes the branch that it takes in scikit-learn.

    Examples
    --------
    >>> import fastml
    >>> from sklearn.linear_model import Ridge
    >>> model = fastml.from_sklearn(Ridge().fit([[0], [2]], [0, 3]))
    >>> type(model).__module__, model.predict([[2]]).round(2).tolist()
    ('fastml.linear_model', [2.5])
    """
    from .converter import Converter

    return Converter(SKLEARN, FASTML).convert_model(model)
