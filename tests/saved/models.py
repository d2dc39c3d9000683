"""A small fitted model of every estimator. `python -m tests.saved.models` saves those that are not saved yet."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from fastml import (
    cluster,
    compose,
    decomposition,
    dummy,
    ensemble,
    impute,
    linear_model,
    metrics,
    mixture,
    model_selection,
    naive_bayes,
    neighbors,
    pipeline,
    preprocessing,
    svm,
    tree,
)
from fastml._core.compat.state import SavedState
from fastml.feature_extraction import text

X = np.arange(90.0).reshape(30, 3) ** 2 % 17
LABELS = np.array(["a", "b", "c"])[np.arange(30) % 3]
TARGETS = X @ [1, -2, 0.5]
DOCUMENTS = ["The cat saw the dog.", "A dog, a DOG and a café", "", "Η ΓΆΤΑΣ saw 猫猫", "the cat, the café"]

# Each model, and the method whose answer for X is saved beside it.
MODELS = {
    "NearestNeighbors": (lambda: neighbors.NearestNeighbors(metric="cosine").fit(sparse.csr_matrix(X)), "kneighbors"),
    "KNeighborsClassifier": (lambda: neighbors.KNeighborsClassifier(algorithm="kd_tree").fit(X, LABELS), "predict"),
    "KNeighborsRegressor": (
        lambda: neighbors.KNeighborsRegressor(p=3, metric_params={"w": [1, 2, 3]}).fit(X, TARGETS),
        "predict",
    ),
    "LocalOutlierFactor": (lambda: neighbors.LocalOutlierFactor(5, novelty=True).fit(X), "decision_function"),
    "SpectralClustering": (lambda: cluster.SpectralClustering(3, gamma=0.02, random_state=0).fit(X), "labels_"),
    "DBSCAN": (lambda: cluster.DBSCAN(6, min_samples=3).fit(X), "labels_"),
    "KMeans": (lambda: cluster.KMeans(3, metric="cosine", random_state=0).fit(X), "predict"),
    "MiniBatchKMeans": (lambda: cluster.MiniBatchKMeans(3, random_state=0).partial_fit(X), "predict"),
    "GaussianMixture": (lambda: mixture.GaussianMixture(2, reg_covar=0.1, random_state=0).fit(X), "predict_proba"),
    "PCA": (lambda: decomposition.PCA(2).fit(X), "transform"),
    "TruncatedSVD": (lambda: decomposition.TruncatedSVD(random_state=0).fit(X), "transform"),
    "HDBSCAN": (lambda: cluster.HDBSCAN(3, 2).fit(X), "predict"),
    "AgglomerativeClustering": (lambda: cluster.AgglomerativeClustering(3).fit(X + TARGETS[:, None] / 7), "labels_"),
    "DecisionTreeClassifier": (
        lambda: tree.DecisionTreeClassifier(categorical_features=[0], random_state=0).fit(X, LABELS),
        "predict_proba",
    ),
    "DecisionTreeRegressor": (
        lambda: tree.DecisionTreeRegressor(max_depth=3, random_state=0).fit(X, TARGETS),
        "predict",
    ),
    "AdaBoostClassifier": (
        lambda: ensemble.AdaBoostClassifier(n_estimators=2, random_state=0).fit(X, TARGETS // 12),
        "predict_proba",
    ),
    "AdaBoostRegressor": (
        lambda: ensemble.AdaBoostRegressor(n_estimators=3, random_state=0).fit(X, TARGETS),
        "predict",
    ),
    "GradientBoostingClassifier": (
        lambda: ensemble.GradientBoostingClassifier(n_estimators=2, max_depth=2, random_state=0).fit(X, LABELS),
        "predict_proba",
    ),
    "GradientBoostingRegressor": (
        lambda: ensemble.GradientBoostingRegressor(n_estimators=2, random_state=0).fit(X, TARGETS),
        "predict",
    ),
    "IsolationForest": (lambda: ensemble.IsolationForest(n_estimators=3, random_state=0).fit(X), "score_samples"),
    "RandomForestClassifier": (
        lambda: ensemble.RandomForestClassifier(2, random_state=0).fit(X, LABELS),
        "predict_proba",
    ),
    "RandomForestRegressor": (
        lambda: ensemble.RandomForestRegressor(2, keep_targets=True, random_state=0).fit(X, TARGETS),
        "predict_interval",
    ),
    "ExtraTreesClassifier": (
        lambda: ensemble.ExtraTreesClassifier(2, categorical_features=[0], random_state=0).fit(X, LABELS),
        "predict_proba",
    ),
    "ExtraTreesRegressor": (
        lambda: ensemble.ExtraTreesRegressor(2, max_depth=3, random_state=0).fit(X, TARGETS),
        "predict",
    ),
    "HistGradientBoostingClassifier": (
        lambda: ensemble.HistGradientBoostingClassifier(max_iter=2, min_samples_leaf=7, random_state=0).fit(
            X, LABELS, np.sqrt(np.arange(30))
        ),
        "predict_proba",
    ),
    "HistGradientBoostingRegressor": (
        lambda: ensemble.HistGradientBoostingRegressor(max_iter=2, min_samples_leaf=7, random_state=0).fit(X, TARGETS),
        "predict",
    ),
    "LinearRegression": (lambda: linear_model.LinearRegression().fit(X, TARGETS), "predict"),
    "Ridge": (lambda: linear_model.Ridge([1, 2, 3]).fit(X, X**2), "predict"),
    "RidgeCV": (lambda: linear_model.RidgeCV(store_cv_results=True).fit(X, TARGETS), "predict"),
    "RidgeClassifier": (lambda: linear_model.RidgeClassifier().fit(X, LABELS), "decision_function"),
    "RidgeClassifierCV": (lambda: linear_model.RidgeClassifierCV().fit(X, LABELS), "decision_function"),
    "Lasso": (lambda: linear_model.Lasso(tol=1e-12, penalty_factor=[0, 1, 9]).fit(X, TARGETS), "predict"),
    "LassoCV": (lambda: linear_model.LassoCV(alphas=3, tol=1e-12).fit(X, TARGETS), "predict"),
    "ElasticNet": (lambda: linear_model.ElasticNet(tol=1e-12).fit(X, X**2), "predict"),
    "ElasticNetCV": (lambda: linear_model.ElasticNetCV(alphas=3, tol=1e-12).fit(X, TARGETS), "predict"),
    "LogisticRegression": (lambda: linear_model.LogisticRegression().fit(X, LABELS), "predict_proba"),
    "SGDRegressor": (
        lambda: linear_model.SGDRegressor(optimizer="adam", average=True, record_path=True, random_state=0).partial_fit(
            X, TARGETS
        ),
        "predict",
    ),
    "SGDClassifier": (lambda: linear_model.SGDClassifier(random_state=0).fit(X, LABELS), "decision_function"),
    "Perceptron": (lambda: linear_model.Perceptron().fit(X, LABELS).sparsify(), "predict"),
    "SVC": (lambda: svm.SVC(tol=1e-12, probability=True, random_state=0).fit(X, LABELS), "predict_proba"),
    "LinearSVC": (lambda: svm.LinearSVC(tol=1e-10).fit(X, LABELS), "decision_function"),
    "LinearSVR": (lambda: svm.LinearSVR(tol=1e-10).fit(X, TARGETS), "predict"),
    "SVR": (lambda: svm.SVR(tol=1e-12).fit(X, TARGETS), "predict"),
    "GaussianNB": (lambda: naive_bayes.GaussianNB().fit(X, LABELS), "predict_proba"),
    "MultinomialNB": (lambda: naive_bayes.MultinomialNB().fit(X, LABELS), "predict_proba"),
    "ComplementNB": (lambda: naive_bayes.ComplementNB(norm=True).fit(X, LABELS), "predict_proba"),
    "BernoulliNB": (lambda: naive_bayes.BernoulliNB(binarize=5).fit(X, LABELS), "predict_proba"),
    "CategoricalNB": (lambda: naive_bayes.CategoricalNB().fit(X, LABELS), "predict_proba"),
    "MixedNB": (lambda: naive_bayes.MixedNB(categorical_features=[1]).fit(X, LABELS), "predict_proba"),
    "StandardScaler": (lambda: preprocessing.StandardScaler().fit(X), "transform"),
    "MinMaxScaler": (lambda: preprocessing.MinMaxScaler((-1, 1)).fit(X), "transform"),
    "MaxAbsScaler": (lambda: preprocessing.MaxAbsScaler().fit(X), "transform"),
    "RobustScaler": (lambda: preprocessing.RobustScaler().fit(X), "transform"),
    "Normalizer": (lambda: preprocessing.Normalizer("l1").fit(X), "transform"),
    "Binarizer": (lambda: preprocessing.Binarizer(threshold=4).fit(X), "transform"),
    "LabelBinarizer": (lambda: preprocessing.LabelBinarizer().fit(X.ravel()), "transform"),
    "MultiLabelBinarizer": (lambda: preprocessing.MultiLabelBinarizer().fit(X.tolist()), "transform"),
    "FeatureUnion": (lambda: pipeline.make_union(preprocessing.MinMaxScaler(), "passthrough").fit(X), "transform"),
    "DummyClassifier": (lambda: dummy.DummyClassifier().fit(X, LABELS), "predict_proba"),
    "DummyRegressor": (lambda: dummy.DummyRegressor().fit(X, TARGETS), "predict"),
    "OneHotEncoder": (
        lambda: preprocessing.OneHotEncoder(drop="first", max_categories=4, sparse_output=False).fit(X),
        "transform",
    ),
    "OrdinalEncoder": (lambda: preprocessing.OrdinalEncoder(min_frequency=4).fit(X), "transform"),
    "LabelEncoder": (lambda: preprocessing.LabelEncoder().fit(X.ravel()), "transform"),
    "PolynomialFeatures": (lambda: preprocessing.PolynomialFeatures().fit(X), "transform"),
    "FunctionTransformer": (lambda: preprocessing.FunctionTransformer(np.sqrt).fit(X), "transform"),
    "SimpleImputer": (
        lambda: impute.SimpleImputer(missing_values=1, strategy="median", add_indicator=True).fit(X),
        "transform",
    ),
    "KNNImputer": (lambda: impute.KNNImputer(missing_values=1, add_indicator=True).fit(X), "transform"),
    "MissingIndicator": (lambda: impute.MissingIndicator(missing_values=1).fit(X), "transform"),
    "CountVectorizer": (lambda: text.CountVectorizer(ngram_range=(1, 2)).fit(DOCUMENTS), "transform"),
    "TfidfVectorizer": (lambda: text.TfidfVectorizer(stop_words="english").fit(DOCUMENTS), "transform"),
    "HashingVectorizer": (lambda: text.HashingVectorizer(n_features=16).fit(DOCUMENTS), "transform"),
    "TfidfTransformer": (lambda: text.TfidfTransformer().fit(X), "transform"),
    "ColumnTransformer": (
        lambda: compose.make_column_transformer((preprocessing.StandardScaler(), [1]), remainder="passthrough").fit(X),
        "transform",
    ),
    "Pipeline": (
        lambda: pipeline.make_pipeline(preprocessing.MinMaxScaler(), neighbors.KNeighborsClassifier()).fit(X, LABELS),
        "predict",
    ),
    "GridSearchCV": (
        lambda: model_selection.GridSearchCV(
            neighbors.KNeighborsClassifier(),
            {"n_neighbors": [1, 3]},
            scoring={"own": None, "named": "f1_macro", "made": metrics.make_scorer(metrics.accuracy_score)},
            refit="named",
            cv=model_selection.StratifiedKFold(2),
        ).fit(X, LABELS),
        "predict",
    ),
    "RandomizedSearchCV": (
        lambda: model_selection.RandomizedSearchCV(
            neighbors.KNeighborsRegressor(),
            {"p": [1, 2, 3]},
            n_iter=2,
            cv=model_selection.ShuffleSplit(random_state=0),
            random_state=0,
        ).fit(X, TARGETS),
        "predict",
    ),
}
TABLE = pd.DataFrame({"size": np.where(X[:, 0] == 1, np.nan, X[:, 0]), "age": X[:, 1], "kind": LABELS})
FOLDER = Path(__file__).parent


def table_model():
    """What the others lack: names, text, frames as output, metadata requests, and our functions and helpers."""
    import sklearn

    with sklearn.config_context(enable_metadata_routing=True):
        ridge = linear_model.Ridge().set_fit_request(sample_weight="trust").set_score_request(sample_weight=False)
    numbers = pipeline.make_pipeline(
        impute.SimpleImputer(),
        preprocessing.FunctionTransformer(preprocessing.normalize, feature_names_out="one-to-one"),
    )
    columns = compose.make_column_transformer(
        (numbers, compose.make_column_selector(dtype_include="number")),
        (preprocessing.OneHotEncoder(sparse_output=False), ["kind"]),
    )
    return pipeline.make_pipeline(columns.set_output(transform="pandas"), ridge).fit(TABLE, TARGETS)


def answer_of(model, method):
    if method.endswith("_"):  # a fitted attribute, of a model that takes no new rows
        return getattr(model, method)
    if "feature_extraction" in type(model).__module__:  # dense, since a sparse matrix's pickle depends on SciPy
        return model.transform(DOCUMENTS if model._traits().documents else X).toarray()
    takes_one_column = isinstance(model, (preprocessing.LabelEncoder, preprocessing.LabelBinarizer))
    return getattr(model, method)(X[:, 0] if takes_one_column else X)


def folder_for(saved):
    """That of its class's current version. What has no state of its own, such as a function, stays at version 1."""
    return FOLDER / f"format-{type(saved)._state_version() if isinstance(saved, SavedState) else 1}"


def save_if_absent(name, *contents):
    path = folder_for(contents[0]) / f"{name}.pickle"
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(pickle.dumps(contents, protocol=5))


if __name__ == "__main__":
    for name, (fit, method) in MODELS.items():
        model = fit()
        save_if_absent(name, model, method, answer_of(model, method))
    model = table_model()
    save_if_absent("table", model, model.predict(TABLE))
