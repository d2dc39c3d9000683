import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import pipeline as theirs

from fastml.pipeline import FeatureUnion, make_pipeline, make_union
from fastml.preprocessing import FunctionTransformer, MaxAbsScaler, Normalizer, OneHotEncoder, StandardScaler

X = np.arange(24.0).reshape(8, 3) % 5


def test_weighted_dense_and_sparse_outputs_are_joined_as_in_scikit_learn():
    def union(cls):
        steps = [("none", "drop"), ("scaled", StandardScaler()), ("coded", OneHotEncoder()), ("same", "passthrough")]
        return cls(steps, transformer_weights={"scaled": 2, "same": 3}).fit(X)

    ours, expected = union(FeatureUnion), union(theirs.FeatureUnion)
    assert_allclose(ours.transform(X).toarray(), expected.transform(X).toarray())
    assert ours.get_feature_names_out().tolist() == expected.get_feature_names_out().tolist()
    assert ours.n_features_in_ == 3


def test_frames_are_matched_by_position_and_named_even_by_a_transformer_without_names():
    frame = pd.DataFrame({"a": [1.0, 2.0]}, index=[5, 3])
    union = FeatureUnion([("same", "passthrough"), ("reset", FunctionTransformer(lambda X: X.reset_index(drop=True)))])
    found = union.set_output(transform="pandas").fit_transform(frame)
    assert found.to_dict() == {"same__a": {5: 1, 3: 2}, "reset__a": {5: 1, 3: 2}}


def test_a_failed_fit_leaves_the_transformers_as_they_were_even_inside_a_pipeline():
    scaler = StandardScaler().fit(X)
    with pytest.raises(ValueError, match="equally many rows"):
        make_union(scaler, FunctionTransformer(lambda X: X[1:])).fit_transform(X + 1)
    with pytest.raises(ValueError, match="norm"):
        make_pipeline(make_union(scaler), Normalizer("none")).fit(X + 1)
    assert_allclose(scaler.mean_, X.mean(axis=0))


def test_dask_input_stays_lazy():
    union = make_union(MaxAbsScaler(), Normalizer())
    assert_allclose(union.fit_transform(da.from_array(X, (3, 3))).compute(), union.fit_transform(X))
