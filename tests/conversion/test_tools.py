"""shap and ONNX, which read scikit-learn's internals, on converted and accelerated models."""

import numpy as np
import pytest

from fastml import accel, to_sklearn
from fastml.datasets import load_wine
from tests.twins import OURS

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore")]
X, y = load_wine(return_X_y=True)
X = X.astype(np.float32)


def test_shap_values_add_up_to_our_predictions():
    import shap

    ours, accelerated = OURS.DecisionTreeClassifier(max_depth=3).fit(X, y), accel.DecisionTreeRegressor().fit(X, y)
    forests = OURS.RandomForestClassifier(5).fit(X, y), OURS.ExtraTreesRegressor(5).fit(X, y)
    accelerated_forest = accel.RandomForestRegressor(5).fit(X, y)
    for model, expected in (
        (to_sklearn(ours), ours.predict_proba(X)),
        (to_sklearn(forests[0]), forests[0].predict_proba(X)),
        (to_sklearn(forests[1]), forests[1].predict(X)),
        (accelerated, accelerated.predict(X)),
        (accelerated_forest, accelerated_forest.predict(X)),
    ):
        explainer = shap.TreeExplainer(model)
        np.testing.assert_allclose(explainer.shap_values(X).sum(axis=1) + explainer.expected_value, expected, atol=1e-9)


def test_onnxruntime_gives_our_probabilities():
    onnxruntime = pytest.importorskip("onnxruntime")  # it has no wheel for the newest Python
    import skl2onnx

    columns = OURS.make_column_transformer((OURS.MinMaxScaler(), [0, 1]), (OURS.StandardScaler(), [2, 3, 12]))
    for model in (
        OURS.DecisionTreeClassifier(max_depth=3),
        OURS.make_pipeline(columns, OURS.SimpleImputer(), OURS.LogisticRegression()),
        OURS.GridSearchCV(OURS.GaussianNB(), {"var_smoothing": [1e-9, 1e-3]}),
        accel.DecisionTreeClassifier(max_depth=3),
        accel.RandomForestClassifier(3),
    ):
        expected = model.fit(X, y).predict_proba(X)
        exported = skl2onnx.to_onnx(model if hasattr(model, "_unaccelerated") else to_sklearn(model), X[:1])
        session = onnxruntime.InferenceSession(exported.SerializeToString(), providers=["CPUExecutionProvider"])
        shares = [list(row.values()) if isinstance(row, dict) else row for row in session.run(None, {"X": X})[1]]
        np.testing.assert_allclose(shares, expected, atol=1e-4)
