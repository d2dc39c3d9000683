"""scikit-learn's own checks of the estimator protocol."""

import pytest
from sklearn.utils import estimator_checks

from fastml import (
    cluster,
    compose,
    decomposition,
    dummy,
    ensemble,
    impute,
    linear_model,
    mixture,
    model_selection,
    naive_bayes,
    neighbors,
    pipeline,
    preprocessing,
    svm,
    tree,
)
from fastml.feature_extraction import text
from tests.public import public_estimators


def takes_a_matrix(estimator):
    return not estimator._traits().documents


ESTIMATORS = [
    *(
        estimator(metric=metric)
        for estimator in (neighbors.NearestNeighbors, neighbors.KNeighborsClassifier, neighbors.KNeighborsRegressor)
        for metric in ("minkowski", "precomputed")
    ),
    neighbors.LocalOutlierFactor(),
    neighbors.LocalOutlierFactor(novelty=True),
    cluster.SpectralClustering(2, n_init=2),
    cluster.DBSCAN(),
    cluster.KMeans(2, n_init=2, max_iter=5),
    cluster.MiniBatchKMeans(2, n_init=2, max_iter=5, batch_size=10),
    mixture.GaussianMixture(n_init=2, max_iter=5),
    cluster.HDBSCAN(),
    decomposition.PCA(),
    decomposition.TruncatedSVD(1),
    cluster.AgglomerativeClustering(),
    tree.DecisionTreeClassifier(),
    tree.DecisionTreeRegressor(),
    ensemble.AdaBoostClassifier(n_estimators=3),
    ensemble.AdaBoostRegressor(n_estimators=3),
    ensemble.GradientBoostingClassifier(n_estimators=3, learning_rate=0.5),
    ensemble.GradientBoostingRegressor(n_estimators=3, learning_rate=0.5),
    ensemble.RandomForestClassifier(3),
    ensemble.RandomForestRegressor(3),
    ensemble.ExtraTreesClassifier(3),
    ensemble.ExtraTreesRegressor(3),
    ensemble.IsolationForest(n_estimators=5),
    ensemble.HistGradientBoostingClassifier(max_iter=5, min_samples_leaf=5),
    ensemble.HistGradientBoostingRegressor(max_iter=5, min_samples_leaf=5),
    linear_model.LinearRegression(),
    linear_model.Ridge(),
    linear_model.RidgeCV(),
    linear_model.RidgeClassifier(),
    linear_model.RidgeClassifierCV(),
    linear_model.Lasso(0.01, tol=1e-12),
    linear_model.ElasticNet(0.01, tol=1e-12),
    linear_model.LassoCV(eps=0.05, alphas=3, cv=2, tol=1e-12),
    linear_model.ElasticNetCV(alphas=3, cv=2, tol=1e-12),
    linear_model.LogisticRegression(),
    linear_model.SGDRegressor(),
    linear_model.SGDClassifier(),
    linear_model.SGDClassifier("log_loss", optimizer="adam", batch_size=8, learning_rate="constant"),
    linear_model.Perceptron(),
    svm.SVC(),
    svm.SVR(),
    svm.LinearSVC(tol=1e-10),
    svm.LinearSVR(tol=1e-10),
    *(getattr(naive_bayes, name)() for name in naive_bayes.__all__),
    preprocessing.StandardScaler(),
    preprocessing.StandardScaler(with_mean=False),
    preprocessing.MinMaxScaler(),
    preprocessing.MaxAbsScaler(),
    preprocessing.RobustScaler(),
    preprocessing.Normalizer(),
    preprocessing.Binarizer(),
    preprocessing.LabelBinarizer(),
    preprocessing.MultiLabelBinarizer(),
    dummy.DummyClassifier(),
    dummy.DummyRegressor(),
    pipeline.make_union(preprocessing.StandardScaler(), preprocessing.MaxAbsScaler()),
    preprocessing.OneHotEncoder(handle_unknown="ignore"),
    preprocessing.OrdinalEncoder(),
    preprocessing.LabelEncoder(),
    preprocessing.PolynomialFeatures(),
    preprocessing.FunctionTransformer(),
    impute.SimpleImputer(),
    impute.SimpleImputer(strategy="median", add_indicator=True),
    impute.KNNImputer(),
    impute.MissingIndicator(),
    text.CountVectorizer(),
    text.TfidfVectorizer(),
    text.HashingVectorizer(),
    text.TfidfTransformer(),
    compose.ColumnTransformer([("scale", preprocessing.StandardScaler(), [0, 1])]),
    pipeline.make_pipeline(preprocessing.StandardScaler(), neighbors.KNeighborsClassifier()),
    pipeline.make_pipeline(preprocessing.StandardScaler(), neighbors.KNeighborsRegressor()),
    model_selection.GridSearchCV(neighbors.KNeighborsClassifier(), {"n_neighbors": [1, 2]}, cv=2, error_score="raise"),
    model_selection.RandomizedSearchCV(
        neighbors.KNeighborsRegressor(), {"n_neighbors": [2, 3]}, n_iter=2, cv=2, error_score="raise", random_state=0
    ),
]
TRANSFORMERS = [
    estimator
    for estimator in ESTIMATORS
    if hasattr(estimator, "transform") and hasattr(estimator, "get_feature_names_out") and takes_a_matrix(estimator)
]

# The checks that scikit-learn expects its own classes of these names to fail.
EXPECTED_FAILURES = {
    "ColumnTransformer": {
        "check_estimators_empty_data_messages",
        "check_estimators_nan_inf",
        "check_estimator_sparse_array",
        "check_estimator_sparse_matrix",
        "check_fit1d",
        "check_fit2d_predict1d",
        "check_complex_data",
        "check_fit2d_1feature",
    },
    **dict.fromkeys(
        ["KMeans", "MiniBatchKMeans", "SGDRegressor", "SGDClassifier", "Perceptron", "SVC", "SVR"],
        frozenset(f"check_sample_weight_equivalence_on_{form}_data" for form in ("dense", "sparse")),
    ),
    **dict.fromkeys(
        ["AdaBoostRegressor", "IsolationForest", "RandomForestClassifier", "RandomForestRegressor"],
        frozenset(f"check_sample_weight_equivalence_on_{form}_data" for form in ("dense", "sparse")),
    ),
    **dict.fromkeys(
        ["HistGradientBoostingClassifier", "HistGradientBoostingRegressor"],
        frozenset(["check_sample_weight_equivalence_on_dense_data"]),  # min_samples_leaf counts rows
    ),
    "RidgeClassifier": {"check_non_transformer_estimators_n_iter"},
    "Ridge": {"check_non_transformer_estimators_n_iter"},
    "FeatureUnion": {
        "check_dont_overwrite_parameters",
        "check_estimators_overwrite_params",
        "check_estimators_nan_inf",
    },
    "Pipeline": {"check_dont_overwrite_parameters", "check_estimators_overwrite_params"},
    "GridSearchCV": {"check_supervised_y_2d", "check_requires_y_none"},
    "RandomizedSearchCV": {"check_supervised_y_2d", "check_requires_y_none"},
}

pytestmark = pytest.mark.filterwarnings("ignore")


def name_of(estimator):
    return type(estimator).__name__


def test_every_estimator_is_checked():
    assert set(map(type, ESTIMATORS)) == set(public_estimators())


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=name_of)
def test_check_estimator(estimator):
    results = estimator_checks.check_estimator(estimator, on_fail=None, on_skip=None)
    failed = {result["check_name"]: result["exception"] for result in results if result["status"] == "failed"}
    assert {name: failed[name] for name in failed.keys() - EXPECTED_FAILURES.get(name_of(estimator), set())} == {}
    n_passed = sum(result["status"] == "passed" for result in results)
    assert n_passed > (25 if takes_a_matrix(estimator) and not estimator._traits().labels_only else 0)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=name_of)
def test_column_names(estimator):
    if name_of(estimator) == "ColumnTransformer" or estimator._traits().labels_only or not takes_a_matrix(estimator):
        pytest.skip("it finds its columns by name, or has none")
    estimator_checks.check_dataframe_column_names_consistency(name_of(estimator), estimator)


@pytest.mark.parametrize("estimator", TRANSFORMERS, ids=name_of)
@pytest.mark.parametrize(
    "check",
    [
        "transformer_get_feature_names_out",
        "transformer_get_feature_names_out_pandas",
        "get_feature_names_out_error",
        "set_output_transform",
        "set_output_transform_pandas",
        "set_output_transform_polars",
        "global_output_transform_pandas",
        "global_set_output_transform_polars",
    ],
)
def test_output_names_and_containers(estimator, check):
    if name_of(estimator) == "TfidfTransformer" and "output" in check:
        pytest.skip("its output is always sparse, so it has no containers")
    if name_of(estimator) == "OneHotEncoder":
        estimator = preprocessing.OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    getattr(estimator_checks, f"check_{check}")(name_of(estimator), estimator)


@pytest.mark.parametrize(
    "check", ["clustering", "clusterer_compute_labels_predict", "non_transformer_estimators_n_iter"]
)
def test_the_clustering_checks_that_run_only_for_scikit_learns_own_classes(check):
    getattr(estimator_checks, f"check_{check}")("KMeans", cluster.KMeans(2, n_init=2))


@pytest.mark.parametrize("name", ["LogisticRegression", "SGDClassifier", "Perceptron"])
def test_the_balanced_weights_check_that_runs_only_for_scikit_learns_own_classes(name):
    estimator_checks.check_class_weight_balanced_linear_classifier(name, getattr(linear_model, name)())
