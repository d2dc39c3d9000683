"""Each option and kind of input that changes what a class saves, by class and name.

`python -m tests.saved.variants` saves those that are not saved yet, as `<class>-<name>.pickle`. A file holds the
object, its answers, and its answers after one more `partial_fit`.
"""

import copy

import numpy as np
import pandas as pd
from scipy import sparse

from fastml import exceptions
from fastml.base import clone
from fastml.cluster import DBSCAN, HDBSCAN, AgglomerativeClustering, KMeans, MiniBatchKMeans, SpectralClustering
from fastml.compose import ColumnTransformer, make_column_selector
from fastml.decomposition import PCA, TruncatedSVD
from fastml.dummy import DummyClassifier, DummyRegressor
from fastml.ensemble import (
    AdaBoostClassifier,
    AdaBoostRegressor,
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    IsolationForest,
    RandomForestClassifier,
    RandomForestRegressor,
)
from fastml.feature_extraction.text import CountVectorizer, HashingVectorizer, TfidfTransformer, TfidfVectorizer
from fastml.impute import KNNImputer, MissingIndicator, SimpleImputer
from fastml.linear_model import (
    ElasticNet,
    ElasticNetCV,
    Lasso,
    LassoCV,
    LinearRegression,
    LogisticRegression,
    Perceptron,
    Ridge,
    RidgeClassifier,
    RidgeClassifierCV,
    RidgeCV,
    SGDClassifier,
    SGDRegressor,
)
from fastml.metrics import (
    ConfusionMatrixDisplay,
    PrecisionRecallDisplay,
    RocCurveDisplay,
    check_scoring,
    fbeta_score,
    get_scorer,
    make_scorer,
    mean_absolute_error,
)
from fastml.mixture import GaussianMixture
from fastml.model_selection import (
    GridSearchCV,
    GroupKFold,
    GroupShuffleSplit,
    KFold,
    LeaveOneOut,
    ParameterGrid,
    ParameterSampler,
    RandomizedSearchCV,
    RepeatedKFold,
    RepeatedStratifiedKFold,
    ShuffleSplit,
    StratifiedGroupKFold,
    StratifiedKFold,
    StratifiedShuffleSplit,
    TimeSeriesSplit,
    check_cv,
)
from fastml.naive_bayes import BernoulliNB, CategoricalNB, ComplementNB, GaussianNB, MixedNB, MultinomialNB
from fastml.neighbors import KNeighborsClassifier, KNeighborsRegressor, LocalOutlierFactor, NearestNeighbors
from fastml.pipeline import FeatureUnion, Pipeline, make_pipeline, make_union
from fastml.preprocessing import (
    Binarizer,
    FunctionTransformer,
    LabelBinarizer,
    LabelEncoder,
    MaxAbsScaler,
    MinMaxScaler,
    MultiLabelBinarizer,
    Normalizer,
    OneHotEncoder,
    OrdinalEncoder,
    PolynomialFeatures,
    RobustScaler,
    StandardScaler,
    normalize,
)
from fastml.svm import SVC, SVR, LinearSVC, LinearSVR
from fastml.tree import DecisionTreeClassifier, DecisionTreeRegressor
from tests.saved.models import DOCUMENTS, LABELS, MODELS, TABLE, TARGETS, X, save_if_absent
from tests.saved.recipes import (
    Variant,
    answers,
    fitted,
    in_two_batches,
    on_dask,
    on_file,
    on_file_larger_than_memory,
    routing,
    sparsified,
    with_output,
    with_requests,
    with_weights,
)
from tests.saved.subclasses import Centerer, CountingRegressor, NearestLabel

REALS = X / 16 + np.arange(90).reshape(30, 3) ** 3 % 101 / 303  # of a scale that suits SGD, and with no equal rows
CODES = X % 5
GAPS = np.where(X == 1, np.nan, REALS)
WORDS = np.column_stack([LABELS, np.where(X[:, 0] > 8, "high", None)])
DISTANCES = abs(REALS[:12, None] - REALS[:12]).sum(axis=2)
BINARY = (X[:, 1] > 4).astype(np.int64)
TWO_LABELS, TWO_TARGETS = np.column_stack([np.arange(30) % 3, BINARY]), np.column_stack([TARGETS, X[:, 0]])
SPLITS = [(np.arange(20), np.arange(20, 30)), (np.arange(10, 30), np.arange(10))]


def by_input(model, X, y=None, takes_sparse=True):
    variants = {
        "float32": fitted(model, X.astype(np.float32), y),
        "frame": fitted(model, pd.DataFrame(X, columns=["u", "v", "w"]), y),
    }
    return variants | ({"sparse": fitted(model, sparse.csr_matrix(X), y)} if takes_sparse else {})


def by_options(model, X, y, **options):
    return {name: fitted(clone(model).set_params(**chosen), X, y) for name, chosen in options.items()}


def neighbors(cls, y):
    return {
        **by_input(cls(), REALS, y),
        "uint8": fitted(cls(), X.astype(np.uint8), y),
        "file": fitted(cls(), REALS, y, on_file),
        "large_file": fitted(cls(), X.astype(np.int16), y, on_file_larger_than_memory),
        "gathered": fitted(cls(), REALS, y, on_dask),
        "precomputed": fitted(cls(metric="precomputed"), DISTANCES, None if y is None else y[:12]),
    }


def tree(cls, y, two_outputs):
    model, binned = cls(max_depth=3, random_state=0), cls(max_depth=3, max_bins=4, random_state=0)
    return {
        **by_input(model, REALS, y),
        **by_options(
            model,
            REALS,
            BINARY,
            pruned={"ccp_alpha": 0.02},
            monotonic={"monotonic_cst": [0, 1, -1]},
            random={"splitter": "random", "max_features": "sqrt"},
            best_first={"max_leaf_nodes": 4},
        ),
        "single_leaf": fitted(cls(min_samples_split=99), REALS, y),
        "missing": fitted(model, GAPS, y, with_weights),
        "outputs": fitted(model, REALS, two_outputs),
        "categorical": fitted(cls(max_depth=3, categorical_features=["kind"], random_state=0), TABLE, y),
        "binned": fitted(binned, GAPS, y),
        "dask": fitted(binned, REALS, y, on_dask),
    }


def forest(cls, y, two_outputs):
    model = cls(2, max_depth=3, random_state=0)
    return {
        "frame": fitted(model, pd.DataFrame(REALS, columns=["u", "v", "w"]), y),
        "missing": fitted(model, GAPS, y, with_weights),
        "outputs": fitted(clone(model).set_params(max_leaf_nodes=4), sparse.csr_matrix(REALS), two_outputs),
    }


def hist_boosting(cls, y, **options):
    model = cls(max_iter=2, min_samples_leaf=4, max_leaf_nodes=3, random_state=0)
    table = TABLE.assign(kind=pd.Categorical(np.array(["p", "q", None])[np.arange(30) % 7 % 3]))
    return {
        **by_options(model, GAPS, y, stopping={"early_stopping": True, "validation_fraction": 6}, **options),
        "frame": fitted(model, table, y, with_weights),
    }


def least_squares(cls):
    return {
        **by_input(cls(), REALS, TARGETS),
        **by_options(cls(), REALS, TARGETS, positive={"positive": True}, no_intercept={"fit_intercept": False}),
        "outputs": fitted(cls(), REALS, TWO_TARGETS),
        "wide": fitted(cls(), REALS.T, TARGETS[:3]),
        "dask": fitted(cls(), REALS, TARGETS, on_dask),
        "requests": fitted(cls(), REALS, TARGETS, with_requests),
    }


def ridge_classifier(model):
    return {
        "float32": fitted(model, REALS.astype(np.float32), LABELS),
        "binary": fitted(model, REALS, BINARY),
        "labels": fitted(model, REALS, TWO_LABELS % 2),
    }


def support_vectors(cls, y):
    model = cls(tol=1e-12)
    return {
        **by_input(model, REALS, y),
        **by_options(model, REALS, y, linear={"kernel": "linear"}, callable={"kernel": np.inner}),
        "precomputed": fitted(cls(kernel="precomputed", tol=1e-12), np.exp(-DISTANCES), y[:12]),
    }


def sgd(cls, y):
    """The variants that the three estimators which learn by SGD share."""
    model = cls(max_iter=3, tol=None, random_state=0)
    optimizers = ("momentum", "adam", "adamw", "rmsprop")
    return {
        **by_input(model, REALS, y),
        **by_options(
            model,
            REALS,
            y,
            **{name: {"optimizer": name, "batch_size": 4} for name in optimizers},
            full_batch={"batch_size": None},
            l1={"penalty": "l1", "alpha": 0.01},
            elasticnet={"penalty": "elasticnet", "fit_intercept": False},
            early_stopping={"early_stopping": True, "validation_fraction": 0.3, "tol": 1e9, "max_iter": 20},
            path={"record_path": True},
            generator={"random_state": np.random.RandomState(0)},
        ),
        "batches": fitted(model, REALS, y, in_two_batches),
        "sparsified": fitted(model, REALS, y, sparsified),
        "dask": fitted(clone(model).set_params(optimizer="adam"), REALS, y, on_dask),
    }


def sgd_with_loss(cls, y, passive_loss, losses):
    model = cls(max_iter=3, tol=None, random_state=0)
    return sgd(cls, y) | by_options(
        model,
        REALS,
        y,
        **{loss: {"loss": loss} for loss in losses},
        average={"average": True},
        average_pending={"average": 100},  # starts during the partial_fit that follows
        average_adam={"average": 10, "optimizer": "adam"},
        adaptive={"learning_rate": "adaptive", "tol": 1e9, "n_iter_no_change": 1, "max_iter": 20},
        passive_aggressive={"learning_rate": "pa1", "loss": passive_loss, "penalty": None},
    )


def naive_bayes(model, X, takes_sparse=True, **options):
    return {
        **by_input(model, X, LABELS, takes_sparse),
        **by_options(model, X, LABELS, **options),
        "weights": fitted(model, X, BINARY, with_weights),
        "batches": fitted(model, X, LABELS, in_two_batches),
        "dask": fitted(model, X, LABELS, on_dask),
    }


def scaler(model, **options):
    return {
        **by_input(model, REALS, takes_sparse=False),
        **by_options(model, REALS, None, **options),
        "missing": fitted(model, GAPS),
        "batches": fitted(model, REALS, by=in_two_batches),
        "dask": fitted(model, REALS, by=on_dask),
        "pandas": fitted(model, REALS, by=with_output("pandas")),
        "polars": fitted(model, REALS, by=with_output("polars")),
    }


def encoder(cls, **options):
    return {
        **by_input(cls(), CODES, takes_sparse=False),
        **by_options(cls(), CODES.astype(np.int64), None, given={"categories": [list(range(6))] * 3}, **options),
        "words": fitted(cls(), WORDS),
        "strings": fitted(cls(), LABELS[:, None]),
        "missing": fitted(cls(max_categories=3), TABLE),
    }


def search(cls, **fixed):
    def over_alpha(**options):
        return cls(Ridge(), {"alpha": [0.1, 10]}, **{"cv": 2, **fixed, **options})

    steps = {"standardscaler": ["passthrough", MinMaxScaler()]}
    return {
        "frame": fitted(over_alpha(return_train_score=True), TABLE[["age"]], TARGETS),
        "given_splits": fitted(over_alpha(cv=check_cv(SPLITS), scoring="r2"), REALS, TARGETS),
        "no_refit": fitted(over_alpha(refit=False), REALS, TARGETS),
        "scorers": fitted(over_alpha(scoring=["r2", "neg_mean_squared_error"], refit=False), REALS, TARGETS),
        "steps": fitted(cls(make_pipeline(StandardScaler(), GaussianNB()), steps, cv=2, **fixed), REALS, LABELS),
    }


def columns(first, second, **options):
    return ColumnTransformer([("scaled", StandardScaler(), first), ("coded", OneHotEncoder(), second)], **options)


def labels(y):
    return Variant(lambda: LabelEncoder().fit(y), lambda model: (model.transform(y[:4]), model.classes_))


def splitter(cv, groups=None):
    return Variant(lambda: copy.deepcopy(cv), lambda cv: list(copy.deepcopy(cv).split(X, LABELS, groups)))


def indicators(model, y):
    return Variant(lambda copy=clone: copy(model).fit(y), lambda model: answers(model, y[:4]))


def display(make):
    return Variant(make, lambda display: dict(vars(display)))


def scorer(make):
    return Variant(
        make, lambda scorer: scorer(DecisionTreeClassifier(random_state=0).fit(X[:, :1], BINARY), X[:, 2:], BINARY)
    )


def scorer_with_request():
    with routing():
        return get_scorer("accuracy").set_score_request(sample_weight="trust")


def unfitted(name):
    return Variant(lambda: clone(MODELS[name][0]()), lambda model: type(model).__name__)


def error(name):
    return Variant(lambda: getattr(exceptions, name)("a message"), str)


VARIANTS = {
    # These are saved first, because importing Dask changes how exceptions are pickled.
    **{name: {"message": error(name)} for name in exceptions.__all__},
    "NearestNeighbors": {
        **neighbors(NearestNeighbors, None),
        **by_options(
            NearestNeighbors(),
            REALS,
            None,
            kd_tree={"algorithm": "kd_tree", "p": np.inf},
            minkowski={"p": 1.5},
            seuclidean={"metric": "seuclidean", "metric_params": {"V": np.array([1.0, 2, 3])}},
        ),
        "cosine_float32": fitted(NearestNeighbors(metric="cosine"), REALS.astype(np.float32)),
        "sparse_precomputed": fitted(NearestNeighbors(metric="precomputed"), sparse.csr_matrix(DISTANCES)),
    },
    "KNeighborsClassifier": {
        **neighbors(KNeighborsClassifier, LABELS),
        "outputs": fitted(KNeighborsClassifier(weights="distance"), REALS, TWO_LABELS),
        "subclass": fitted(NearestLabel(), REALS, LABELS),
    },
    "KNeighborsRegressor": {
        **neighbors(KNeighborsRegressor, TARGETS),
        "outputs": fitted(KNeighborsRegressor(weights=np.exp), REALS, TWO_TARGETS),
    },
    "LocalOutlierFactor": {
        **by_input(LocalOutlierFactor(5), REALS),
        "novelty_float32": fitted(LocalOutlierFactor(5, novelty=True), REALS.astype(np.float32)),
        "contamination": fitted(LocalOutlierFactor(5, contamination=0.2, novelty=True, p=1), REALS),
        "precomputed": fitted(LocalOutlierFactor(3, metric="precomputed", novelty=True), DISTANCES),
    },
    "SpectralClustering": {
        **by_input(SpectralClustering(3, random_state=0), REALS),
        "graph": fitted(SpectralClustering(3, affinity="nearest_neighbors", random_state=0), REALS),
    },
    "DBSCAN": {
        **by_input(DBSCAN(0.4, min_samples=3), REALS),
        "no_cores": fitted(DBSCAN(min_samples=99), REALS),
        "precomputed": fitted(DBSCAN(0.6, min_samples=2, metric="precomputed"), DISTANCES),
    },
    "KMeans": {
        **by_input(KMeans(3, random_state=0), REALS),
        **by_options(KMeans(3, random_state=0), REALS, None, random={"init": "random"}, given={"init": REALS[:3]}),
        "dask": fitted(KMeans(3, random_state=0), REALS, by=on_dask),
        "cosine_dask": fitted(KMeans(3, metric="cosine", random_state=0), REALS, by=on_dask),
        "pandas": fitted(KMeans(3, random_state=0), REALS, by=with_output("pandas")),
    },
    "MiniBatchKMeans": {
        **by_input(MiniBatchKMeans(3, batch_size=8, random_state=0), REALS),
        "no_labels": fitted(MiniBatchKMeans(3, compute_labels=False, random_state=0), REALS),
    },
    "GaussianMixture": {
        **{kind: fitted(GaussianMixture(2, covariance_type=kind, random_state=0), REALS) for kind in ("tied", "diag")},
        "spherical": fitted(GaussianMixture(2, covariance_type="spherical", random_state=0), REALS),
        "float32": fitted(GaussianMixture(2, reg_covar=0.1, random_state=0), REALS.astype(np.float32)),
        "dask": fitted(GaussianMixture(2, reg_covar=0.1, random_state=0), REALS, by=on_dask),
    },
    "PCA": {
        "whitened": fitted(PCA(0.8, whiten=True), REALS),
        "float32": fitted(PCA(2), REALS.astype(np.float32)),
    },
    "TruncatedSVD": {"float32": fitted(TruncatedSVD(algorithm="arpack"), REALS.astype(np.float32))},
    "SVC": {
        **support_vectors(SVC, LABELS),
        "binary": fitted(SVC(tol=1e-12, probability=True, random_state=0, class_weight="balanced"), REALS, BINARY),
    },
    "SVR": support_vectors(SVR, TARGETS),
    "LinearSVC": {
        **by_input(LinearSVC(tol=1e-10), REALS, LABELS),
        "binary": fitted(LinearSVC("l1", tol=1e-10, fit_intercept=False), REALS, BINARY),
    },
    "LinearSVR": by_input(LinearSVR(tol=1e-10), REALS, TARGETS),
    "HDBSCAN": {
        **by_input(HDBSCAN(3, 2), REALS),
        "centres": fitted(HDBSCAN(3, 2, metric="seuclidean", store_centers="both"), GAPS),
        "precomputed": fitted(HDBSCAN(2, metric="precomputed"), DISTANCES),
    },
    "AgglomerativeClustering": {
        **by_input(AgglomerativeClustering(3), REALS, takes_sparse=False),
        "threshold": fitted(AgglomerativeClustering(None, linkage="average", distance_threshold=0.5), REALS),
        "graph": fitted(AgglomerativeClustering(5, connectivity=np.eye(30, k=1), compute_full_tree=False), REALS),
    },
    "DecisionTreeClassifier": {
        **tree(DecisionTreeClassifier, LABELS, TWO_LABELS),
        "class_weight": fitted(DecisionTreeClassifier(max_depth=2, class_weight={"a": 3}, random_state=0), X, LABELS),
    },
    "DecisionTreeRegressor": {
        **tree(DecisionTreeRegressor, TARGETS, TWO_TARGETS),
        "median": fitted(DecisionTreeRegressor(criterion="absolute_error", max_depth=2, random_state=0), X, TARGETS),
    },
    "AdaBoostClassifier": {
        "frame": fitted(AdaBoostClassifier(n_estimators=2, random_state=0), TABLE[["age"]], LABELS == "a"),
        "bayes": fitted(AdaBoostClassifier(GaussianNB(), n_estimators=2), REALS, LABELS == "a"),
    },
    "AdaBoostRegressor": {"ridge": fitted(AdaBoostRegressor(Ridge(), n_estimators=2, random_state=0), REALS, TARGETS)},
    "GradientBoostingClassifier": by_options(
        GradientBoostingClassifier(n_estimators=2, max_depth=1, random_state=0),
        pd.DataFrame(REALS, columns=["u", "v", "w"]),
        BINARY,
        exponential={"loss": "exponential", "init": "zero", "subsample": 0.7},
    ),
    "GradientBoostingRegressor": by_options(
        GradientBoostingRegressor(n_estimators=2, max_depth=2, random_state=0),
        REALS,
        TARGETS,
        huber={"loss": "huber", "init": DummyRegressor(), "n_iter_no_change": 1},
    ),
    "RandomForestClassifier": {
        **forest(RandomForestClassifier, LABELS, TWO_LABELS),
        "categorical": fitted(RandomForestClassifier(2, categorical_features=["kind"], random_state=0), TABLE, BINARY),
        "out_of_bag": fitted(
            RandomForestClassifier(14, max_depth=1, oob_score=True, class_weight="balanced_subsample", random_state=0),
            X,
            LABELS,
        ),
    },
    "IsolationForest": {
        "frame": fitted(IsolationForest(n_estimators=2, contamination=0.2, random_state=0), TABLE[["age"]]),
        "sampled": fitted(
            IsolationForest(n_estimators=2, max_features=2, bootstrap=True, random_state=0), GAPS, None, with_weights
        ),
    },
    "RandomForestRegressor": {
        **forest(RandomForestRegressor, TARGETS, TWO_TARGETS),
        "out_of_bag": fitted(RandomForestRegressor(14, max_depth=1, oob_score=True, random_state=0), X, TARGETS),
    },
    "ExtraTreesClassifier": forest(ExtraTreesClassifier, LABELS, TWO_LABELS),
    "ExtraTreesRegressor": forest(ExtraTreesRegressor, TARGETS, TWO_TARGETS),
    "Tree": {
        "categorical": Variant(
            lambda: DecisionTreeRegressor(categorical_features=[0], random_state=0).fit(CODES, TARGETS).tree_,
            lambda tree: (tree.predict(CODES[:4]), tree.compute_node_depths()),
        )
    },
    "HistGradientBoostingClassifier": hist_boosting(HistGradientBoostingClassifier, BINARY),
    "HistGradientBoostingRegressor": hist_boosting(
        HistGradientBoostingRegressor,
        abs(TARGETS),
        poisson={"loss": "poisson"},
        quantile={"loss": "quantile", "quantile": 0.3},
    ),
    "LinearRegression": least_squares(LinearRegression),
    "Ridge": least_squares(Ridge) | {"lsqr": fitted(Ridge(solver="lsqr"), REALS, TARGETS)},
    "RidgeCV": {
        "per_target": fitted(RidgeCV(alpha_per_target=True), REALS, TWO_TARGETS),
        "splits": fitted(RidgeCV(cv=SPLITS, scoring="r2"), REALS, TARGETS),
    },
    "RidgeClassifier": ridge_classifier(RidgeClassifier()),
    "RidgeClassifierCV": ridge_classifier(RidgeClassifierCV()),
    "Lasso": by_input(Lasso(0.1, tol=1e-6), REALS, TARGETS),
    "LassoCV": {"splits": fitted(LassoCV(alphas=3, cv=SPLITS, tol=1e-12), REALS, TARGETS)},
    "ElasticNet": {"outputs": fitted(ElasticNet(0.1, tol=1e-12), REALS, TWO_TARGETS)},
    "ElasticNetCV": {"ratios": fitted(ElasticNetCV(l1_ratio=[0.5, 1], alphas=3, tol=1e-12), REALS, TARGETS)},
    "LogisticRegression": {
        **by_input(LogisticRegression(), REALS, LABELS),
        **by_options(
            LogisticRegression(),
            REALS,
            BINARY,
            binary={"class_weight": "balanced", "warm_start": True},
            liblinear={"solver": "liblinear", "l1_ratio": 1},
            no_intercept={"fit_intercept": False},
        ),
        "sparsified": fitted(LogisticRegression(), REALS, LABELS, sparsified),
        "dask": fitted(LogisticRegression(), REALS, LABELS, on_dask),
    },
    "SGDRegressor": {
        **sgd_with_loss(SGDRegressor, TARGETS, "epsilon_insensitive", ["huber", "squared_epsilon_insensitive"]),
        "subclass": fitted(CountingRegressor(optimizer="adam", random_state=0), REALS, TARGETS, in_two_batches),
    },
    "SGDClassifier": {
        **sgd_with_loss(SGDClassifier, LABELS, "hinge", ["log_loss", "modified_huber"]),
        "binary": fitted(
            SGDClassifier(average=True, class_weight={0: 2}, random_state=0), REALS, BINARY, in_two_batches
        ),
    },
    "Perceptron": {
        **sgd(Perceptron, BINARY),
        "from_weights": fitted(Perceptron(), REALS, BINARY, lambda *_: Perceptron.from_weights([1, -2, 3], -0.5)),
    },
    "GaussianNB": naive_bayes(GaussianNB(), REALS, takes_sparse=False, priors={"priors": [0.2, 0.3, 0.5]}),
    "MultinomialNB": naive_bayes(MultinomialNB(), REALS, alphas={"alpha": np.array([1, 2, 0.5]), "fit_prior": False}),
    "ComplementNB": naive_bayes(ComplementNB(), REALS, priors={"class_prior": [0.2, 0.3, 0.5]}),
    "BernoulliNB": {
        **naive_bayes(BernoulliNB(binarize=0.5), REALS),
        "booleans": fitted(BernoulliNB(binarize=None), X > 4, LABELS),
    },
    "CategoricalNB": naive_bayes(CategoricalNB(), CODES, takes_sparse=False, min_categories={"min_categories": 7}),
    "MixedNB": {
        **naive_bayes(
            MixedNB(categorical_features=[1]),
            X + REALS * [1, 0, 1],
            takes_sparse=False,
            only_numbers={"categorical_features": None},
        ),
        "only_categories": fitted(MixedNB(), WORDS, LABELS),
        "table": fitted(MixedNB(), TABLE.assign(old=X[:, 1] > 4), BINARY),
        "file": fitted(MixedNB(categorical_features=[1]), X, LABELS, on_file),
    },
    "StandardScaler": {
        **scaler(StandardScaler(), no_std={"with_std": False}, neither={"with_mean": False, "with_std": False}),
        "sparse": fitted(StandardScaler(with_mean=False), sparse.csr_matrix(X)),
        "weights": fitted(StandardScaler(), REALS, by=with_weights),
    },
    "MinMaxScaler": scaler(MinMaxScaler(), clip={"feature_range": (2, 5), "clip": True}),
    "MaxAbsScaler": {
        **by_input(MaxAbsScaler(clip=True), REALS),
        "batches": fitted(MaxAbsScaler(), GAPS, by=in_two_batches),
    },
    "RobustScaler": {
        **by_input(RobustScaler(with_centering=False, unit_variance=True), REALS),
        "centred": fitted(RobustScaler(with_scaling=False), GAPS),
    },
    "Normalizer": {"frame": by_input(Normalizer(), REALS)["frame"]},
    "Binarizer": {"frame": by_input(Binarizer(threshold=0.5), REALS)["frame"]},
    "LabelBinarizer": {
        "strings": indicators(LabelBinarizer(neg_label=-1), LABELS),
        "binary": indicators(LabelBinarizer(), BINARY),
        "sparse": indicators(LabelBinarizer(sparse_output=True), sparse.csr_matrix(X > 4, dtype=np.int64)),
    },
    "MultiLabelBinarizer": {
        "strings": indicators(MultiLabelBinarizer(), [["a", "c"], [], ["b"]]),
        "given": indicators(MultiLabelBinarizer(classes=[3, 1, 2], sparse_output=True), [[1, 3], [2]]),
    },
    "FeatureUnion": {
        "frame": by_input(make_union(StandardScaler(), "passthrough", "drop"), REALS)["frame"],
        "weights": fitted(FeatureUnion([("coded", OneHotEncoder())], transformer_weights={"coded": 2}), CODES),
    },
    "DummyClassifier": {
        "frame": by_input(DummyClassifier(strategy="constant", constant="b"), REALS, LABELS)["frame"],
        "outputs": fitted(DummyClassifier(strategy="stratified", random_state=0), X, TWO_LABELS),
    },
    "DummyRegressor": {
        "frame": by_input(DummyRegressor(), REALS, TARGETS)["frame"],
        "outputs": fitted(DummyRegressor(strategy="quantile", quantile=0.2), X, TWO_TARGETS),
    },
    "OneHotEncoder": encoder(
        OneHotEncoder,
        infrequent={"min_frequency": 6, "handle_unknown": "infrequent_if_exist"},
        drop_if_binary={"drop": "if_binary", "dtype": np.int8},
        drop_given={"drop": [0, 1, 4], "handle_unknown": "ignore"},
    ),
    "OrdinalEncoder": encoder(
        OrdinalEncoder,
        infrequent={"max_categories": 3, "dtype": np.int32},
        unknown={"handle_unknown": "use_encoded_value", "unknown_value": -1, "encoded_missing_value": -2},
    ),
    "LabelEncoder": {"strings": labels(LABELS), "objects": labels(LABELS.astype(object)), "integers": labels(BINARY)},
    "PolynomialFeatures": {
        **by_input(PolynomialFeatures(), REALS),
        **by_options(
            PolynomialFeatures(),
            REALS,
            None,
            interactions={"degree": 3, "interaction_only": True, "order": "F"},
            range={"degree": (2, 3), "include_bias": False},
        ),
    },
    "FunctionTransformer": {
        **by_input(FunctionTransformer(validate=True, accept_sparse=True, feature_names_out="one-to-one"), REALS),
        "inverse": fitted(FunctionTransformer(np.log1p, np.expm1), REALS),
        "arguments": fitted(FunctionTransformer(normalize, kw_args={"norm": "l1"}), REALS),
    },
    "SimpleImputer": {
        **by_input(SimpleImputer(), GAPS),
        **by_options(
            SimpleImputer(),
            GAPS * [1, np.nan, 1],
            None,
            empty_kept={"keep_empty_features": True, "add_indicator": True},
            constant={"strategy": "constant", "fill_value": 7, "keep_empty_features": True},
        ),
        "function": fitted(SimpleImputer(strategy=np.max), GAPS),
        "integers": fitted(SimpleImputer(missing_values=1, strategy="most_frequent"), X.astype(np.int64)),
        "words": fitted(SimpleImputer(missing_values=None, strategy="most_frequent"), WORDS),
    },
    "KNNImputer": {
        **by_input(KNNImputer(), GAPS, takes_sparse=False),
        "empty_dropped": fitted(KNNImputer(weights="distance", n_neighbors=2), GAPS * [1, np.nan, 1]),
        "indicator": fitted(KNNImputer(add_indicator=True), GAPS),
    },
    "MissingIndicator": {
        **by_input(MissingIndicator(), GAPS),
        "all": fitted(MissingIndicator(features="all", sparse=True), GAPS),
    },
    "CountVectorizer": {
        **by_options(
            CountVectorizer(),
            DOCUMENTS,
            None,
            limited={"max_df": 2, "min_df": 2, "stop_words": ["saw"], "binary": True},
            given={"vocabulary": ["dog", "cafe", "absent"], "strip_accents": "unicode"},
        ),
        "built_analyzer": Variant(
            lambda: CountVectorizer(analyzer=CountVectorizer().build_analyzer()).fit(DOCUMENTS),
            lambda model: answers(model, DOCUMENTS),
        ),
    },
    "TfidfVectorizer": {
        "characters": fitted(TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 2), sublinear_tf=True), DOCUMENTS),
        "no_idf": fitted(TfidfVectorizer(use_idf=False, norm="l1"), DOCUMENTS),
        "float32": fitted(TfidfVectorizer(dtype=np.float32), DOCUMENTS)._replace(is_float32=True),
    },
    "HashingVectorizer": {"unsigned": fitted(HashingVectorizer(n_features=8, alternate_sign=False), DOCUMENTS)},
    "TfidfTransformer": {**by_input(TfidfTransformer(), CODES), "no_idf": fitted(TfidfTransformer(use_idf=False), X)},
    "ColumnTransformer": {
        "names": fitted(columns(["age"], ["kind"], remainder=SimpleImputer()), TABLE),
        "selectors": fitted(columns(make_column_selector("age"), make_column_selector(dtype_exclude="number")), TABLE),
        "mask_and_slice": fitted(columns([True, False, False], slice(1, 2), transformer_weights={"coded": 2}), CODES),
        "sparse_output": fitted(columns([], [0, 1], sparse_threshold=1.0, verbose_feature_names_out=False), CODES),
        "pandas": fitted(columns(["age"], [], remainder="passthrough"), TABLE[["age"]], by=with_output("pandas")),
    },
    "make_column_selector": {
        "pattern": Variant(lambda: make_column_selector("i", dtype_include=np.number), lambda select: select(TABLE))
    },
    "Pipeline": {
        "passthrough": fitted(Pipeline([("none", None), ("same", "passthrough"), ("last", Ridge())]), REALS, TARGETS),
        "nested": fitted(make_pipeline(make_pipeline(SimpleImputer()), KMeans(2, random_state=0)), GAPS),
        "own_step": fitted(make_pipeline(Centerer(2.0), GaussianNB()), REALS, LABELS),
        # These two are set after the fit, which would write to the folder and need scikit-learn's routing.
        "memory": fitted(
            make_pipeline(StandardScaler(), Ridge()),
            REALS,
            TARGETS,
            lambda model, X, y: model.fit(X, y).set_params(memory="cache", transform_input=["X_val"]),
        ),
    },
    "GridSearchCV": search(GridSearchCV),
    "RandomizedSearchCV": search(RandomizedSearchCV, n_iter=2, random_state=0),
    "ParameterGrid": {"two_grids": Variant(lambda: ParameterGrid([{"a": [1, 2], "b": [3]}, {"c": [4]}]), list)},
    "ParameterSampler": {"lists": Variant(lambda: ParameterSampler({"a": [1, 2, 3]}, 2, random_state=0), list)},
    "KFold": {"plain": splitter(KFold(2)), "shuffled": splitter(KFold(2, shuffle=True, random_state=0))},
    "StratifiedKFold": {"shuffled": splitter(StratifiedKFold(2, shuffle=True, random_state=0))},
    "ShuffleSplit": {"generator": splitter(ShuffleSplit(2, test_size=5, random_state=np.random.RandomState(0)))},
    "StratifiedShuffleSplit": {"sizes": splitter(StratifiedShuffleSplit(2, train_size=0.5, random_state=0))},
    "GroupKFold": {"shuffled": splitter(GroupKFold(2, shuffle=True, random_state=0), X[:, 0])},
    "StratifiedGroupKFold": {"plain": splitter(StratifiedGroupKFold(2), X[:, 0])},
    "GroupShuffleSplit": {"sizes": splitter(GroupShuffleSplit(2, test_size=2, random_state=0), X[:, 0])},
    "TimeSeriesSplit": {"window": splitter(TimeSeriesSplit(2, max_train_size=8, test_size=4, gap=1))},
    "RepeatedKFold": {"seeded": splitter(RepeatedKFold(n_splits=2, n_repeats=2, random_state=0))},
    "RepeatedStratifiedKFold": {"seeded": splitter(RepeatedStratifiedKFold(n_splits=2, n_repeats=2, random_state=0))},
    "LeaveOneOut": {"plain": splitter(LeaveOneOut())},
    "ConfusionMatrixDisplay": {"named": display(lambda: ConfusionMatrixDisplay(np.eye(2), display_labels=["a", "b"]))},
    "RocCurveDisplay": {"named": display(lambda: RocCurveDisplay(fpr=np.r_[0, 1], tpr=np.r_[1, 1], name="a"))},
    "PrecisionRecallDisplay": {
        "scored": display(lambda: PrecisionRecallDisplay(np.r_[1, 1], np.r_[1, 0], average_precision=1))
    },
    "Splits": {"given": splitter(check_cv(SPLITS))},
    "Scorer": {
        "named": scorer(lambda: get_scorer("roc_auc")),
        "likelihood_ratio": scorer(lambda: get_scorer("neg_negative_likelihood_ratio")),
        "options": scorer(lambda: make_scorer(fbeta_score, beta=2)),
        "loss": scorer(lambda: make_scorer(mean_absolute_error, greater_is_better=False)),
        "own": scorer(lambda: check_scoring(DecisionTreeClassifier())),
        "several": scorer(lambda: check_scoring(scoring=["accuracy", "f1"], raise_exc=False)),
        "request": scorer(scorer_with_request),
    },
    "Bunch": {
        "pruning_path": Variant(
            lambda: DecisionTreeRegressor(max_depth=2, random_state=0).cost_complexity_pruning_path(X, TARGETS),
            lambda path: (path.ccp_alphas, path["impurities"]),
        )
    },
}
for name in MODELS:
    VARIANTS[name]["unfitted"] = unfitted(name)

BY_FILE_NAME = {f"{cls}-{name}": variant for cls, own in VARIANTS.items() for name, variant in own.items()}


if __name__ == "__main__":
    for name, variant in BY_FILE_NAME.items():
        model, later_answers = variant.make(), None
        if variant.resume:
            variant.resume(resumed := variant.make())
            later_answers = variant.ask(resumed)
        save_if_absent(name, model, variant.ask(model), later_answers)
