"""Every estimator, with the variants that reach other kernels, and one way to fit and question them all."""

import inspect

import numpy as np
from scipy import sparse

from fastml.base import clone, is_classifier, is_regressor
from fastml.cluster import DBSCAN, HDBSCAN, AgglomerativeClustering, KMeans
from fastml.feature_extraction.text import CountVectorizer
from fastml.impute import MissingIndicator, SimpleImputer
from fastml.linear_model import LinearRegression, LogisticRegression, Ridge, SGDClassifier, SGDRegressor
from fastml.mixture import GaussianMixture
from fastml.naive_bayes import MixedNB, MultinomialNB
from fastml.neighbors import KNeighborsClassifier, KNeighborsRegressor, NearestNeighbors
from fastml.preprocessing import (
    MaxAbsScaler,
    MinMaxScaler,
    MultiLabelBinarizer,
    Normalizer,
    RobustScaler,
    StandardScaler,
)
from fastml.svm import LinearSVC
from fastml.tree import DecisionTreeClassifier, DecisionTreeRegressor
from tests.public import public_estimators


class MultiLabelBinarizerOfRows(MultiLabelBinarizer):
    """Its collections of labels are the rows of X, which come in every holder."""

    def _traits(self):
        return super()._traits()._replace(labels_only=False)

    def fit(self, X, y):
        return super().fit(X)


_SEARCH = {"cv": 2, "error_score": "raise"}
_ARGUMENTS = {
    "AdaBoostClassifier": {"n_estimators": 2},
    "AdaBoostRegressor": {"n_estimators": 2},
    "ColumnTransformer": {"transformers": [("scale", StandardScaler(with_mean=False), [0, 2])]},
    "DBSCAN": {"eps": 1.5, "min_samples": 9},
    "ExtraTreesClassifier": {"n_estimators": 2, "max_depth": 3, "categorical_features": [1]},
    "ExtraTreesRegressor": {"n_estimators": 2, "max_depth": 3},
    "FeatureUnion": {"transformer_list": [("scale", MaxAbsScaler()), ("unit", Normalizer())]},
    "FunctionTransformer": {"func": abs, "validate": True, "accept_sparse": True},
    "GaussianMixture": {"n_components": 3, "reg_covar": 0.1, "tol": 0.05},
    "GradientBoostingClassifier": {"n_estimators": 2, "max_depth": 1},
    "GradientBoostingRegressor": {"n_estimators": 2, "max_depth": 2, "loss": "huber", "subsample": 0.8},
    "GridSearchCV": {"estimator": MultinomialNB(), "param_grid": {"alpha": [1, 9]}, **_SEARCH},
    "HashingVectorizer": {"n_features": 32, "analyzer": "char"},
    "HistGradientBoostingClassifier": {"max_iter": 1, "max_leaf_nodes": 4, "min_samples_leaf": 3},
    "HistGradientBoostingRegressor": {
        "max_iter": 2,
        "max_leaf_nodes": 4,
        "min_samples_leaf": 3,
        "loss": "absolute_error",
        "categorical_features": [0],
        "warm_start": True,
    },
    "IsolationForest": {"n_estimators": 3, "max_features": 0.8, "contamination": 0.1},
    "KMeans": {"n_clusters": 3},
    "KNNImputer": {"missing_values": 1},
    "ElasticNet": {"alpha": 0.01, "selection": "random"},
    "ElasticNetCV": {"alphas": 3, "cv": 2, "l1_ratio": [0.5, 1]},
    "Lasso": {"alpha": 0.01},
    "LassoCV": {"alphas": 3, "cv": 2},
    "LocalOutlierFactor": {"novelty": True},
    "MiniBatchKMeans": {"n_clusters": 3, "max_iter": 2},
    "MissingIndicator": {"missing_values": 1},
    "PCA": {"n_components": 3},
    "Perceptron": {"max_iter": 3, "tol": None},
    "Pipeline": {"steps": [("scale", StandardScaler(with_mean=False)), ("fit", Ridge())]},
    "RandomForestClassifier": {"n_estimators": 3, "max_depth": 4},
    "RandomForestRegressor": {"n_estimators": 2, "keep_targets": True},
    "RandomizedSearchCV": {"estimator": Ridge(), "param_distributions": {"alpha": [1, 9, 99]}, "n_iter": 2, **_SEARCH},
    "SGDClassifier": {"max_iter": 3, "tol": None, "loss": "log_loss", "learning_rate": "constant", "eta0": 0.01},
    "SGDRegressor": {"max_iter": 3, "tol": None, "eta0": 0.001},
    "SVC": {"kernel": "linear", "C": 0.01, "tol": 0.5},
    "SVR": {"epsilon": 0.9, "tol": 0.19},
    "SimpleImputer": {"missing_values": 1, "add_indicator": True},
    "TfidfVectorizer": {"ngram_range": (1, 2), "min_df": 2},
    "SpectralClustering": {"n_clusters": 3, "affinity": "nearest_neighbors", "n_neighbors": 15, "n_init": 1},
}
_VARIANTS = {
    "NearestNeighbors, cosine": NearestNeighbors(metric="cosine"),
    "KNeighborsClassifier, brute": KNeighborsClassifier(algorithm="brute", weights="distance"),
    "KNeighborsRegressor, kd-tree": KNeighborsRegressor(algorithm="kd_tree", p=1),
    "DBSCAN, brute": DBSCAN(2, min_samples=9, metric="manhattan", algorithm="brute"),
    "HDBSCAN, brute": HDBSCAN(algorithm="brute", store_centers="centroid"),
    "AgglomerativeClustering, single": AgglomerativeClustering(3, linkage="single"),
    "GaussianMixture, tied": GaussianMixture(2, covariance_type="tied", tol=0.05, warm_start=True),
    "GaussianMixture, diagonal": GaussianMixture(2, covariance_type="diag", tol=0.05, init_params="random"),
    "CountVectorizer, in Python": CountVectorizer(analyzer=str.split),
    "KMeans, cosine": KMeans(3, metric="cosine"),
    "DecisionTreeClassifier, categories": DecisionTreeClassifier(categorical_features=[0]),
    "DecisionTreeRegressor, absolute": DecisionTreeRegressor(criterion="absolute_error", max_depth=3),
    "LinearRegression, positive": LinearRegression(positive=True),
    "LogisticRegression, warm": LogisticRegression(warm_start=True, class_weight="balanced"),
    "LinearSVC, L1": LinearSVC("l1", class_weight="balanced"),
    "SGDClassifier, averaged": SGDClassifier(max_iter=3, tol=None, average=True, penalty="elasticnet"),
    "SGDRegressor, Adam": SGDRegressor(max_iter=3, tol=None, optimizer="adam", batch_size=16, warm_start=True),
    "MixedNB, categories": MixedNB(categorical_features=[1]),
    "StandardScaler, uncentred": StandardScaler(with_mean=False),
    "MultiLabelBinarizer": MultiLabelBinarizerOfRows(),
    "RobustScaler, uncentred": RobustScaler(with_centering=False),
    "MinMaxScaler, clipped": MinMaxScaler(clip=True),
    "SimpleImputer, median": SimpleImputer(missing_values=1, strategy="median"),
    "MissingIndicator, NaN": MissingIndicator(features="all"),
}
SUBJECTS = {kind.__name__: kind(**_ARGUMENTS.get(kind.__name__, {})) for kind in public_estimators()} | _VARIANTS
QUESTIONS = [
    "predict",
    "predict_proba",
    "decision_function",
    "transform",
    "kneighbors",
    "radius_neighbors",
    "apply",
    "decision_path",
]


def new(name):
    model = clone(SUBJECTS[name])
    return model.set_params(random_state=0) if "random_state" in model.get_params() else model


def counts(n_rows, n_features=4, top=4, seed=0):
    """Rows, labels and weights of small whole numbers, which every estimator takes and every type holds exactly."""
    rng = np.random.default_rng(seed)
    X = rng.integers(0, top, (n_rows, n_features))
    y = (X[:, 0] + X[:, 1] * rng.integers(0, 2, n_rows)) % min(top, 3)
    return X.astype(float), y.astype(float), rng.integers(1, top, n_rows).astype(float)


def takes_only_labels(model):
    return model._traits().labels_only


def takes_documents(model):
    return model._traits().documents


def input_for(model, X, y=None):
    """What the model takes in place of the rows. A document has a word for each of a row's first four values."""
    if takes_documents(model):
        return [f"a{a:.0f} B{b:.0f}, é{c:.0f} a{d:.0f}" for a, b, c, d in X[:, :4].tolist()]
    return y if takes_only_labels(model) else X


def takes_sparse(model):
    return model._traits().sparse and not getattr(model, "categorical_features", None)


def takes_weights(model):
    return "sample_weight" in inspect.signature(model.fit).parameters


def takes_labels(model):
    return takes_only_labels(model) or is_classifier(model) or is_regressor(model)


def fit(model, X, y, weights=None, method="fit"):
    if takes_only_labels(model):
        return model.fit(y)
    return getattr(model, method)(
        input_for(model, X), y, **({"sample_weight": weights} if takes_weights(model) else {})
    )


def questions(model):
    found = [question for question in QUESTIONS if hasattr(model, question)]
    assert found or hasattr(model, "labels_"), f"QUESTIONS has none for {model}"
    return found


def answers(model, X, y):
    if not questions(model):  # a clusterer that labels only the rows it was fitted on
        return {"labels_": model.labels_}
    return {question: getattr(model, question)(input_for(model, X, y)) for question in questions(model)}


def arrays_in(value):
    """The plain arrays that make up an answer."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, np.ndarray) and value.dtype == object:
        value = value.tolist() if isinstance(value.flat[0], np.ndarray) else np.array(value.tolist())
    if isinstance(value, (list, tuple)):
        return [array for item in value for array in arrays_in(item)]
    return [value.toarray() if sparse.issparse(value) else np.asarray(value)]


def bits(value):
    return [(array.dtype, array.shape, array.tobytes()) for array in arrays_in(value)]
