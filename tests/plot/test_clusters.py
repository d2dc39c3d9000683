import pytest
from sklearn.cluster import AgglomerativeClustering

from fastml import plot
from fastml.cluster import KMeans
from fastml.exceptions import NotFittedError
from fastml.model_selection import GridSearchCV
from fastml.pipeline import make_pipeline
from fastml.preprocessing import StandardScaler

X = [[0, 0], [1, 0], [8, 9], [9, 9]]


@pytest.mark.parametrize("draw", [plot.clusters, plot.elbow])
@pytest.mark.parametrize(
    ("model", "message"),
    [
        (make_pipeline(StandardScaler(), KMeans(2)), r"a Pipeline lacks. Pass its last step, model\[-1\]"),
        (GridSearchCV(KMeans(), {"n_clusters": [2]}, cv=2), "a GridSearchCV lacks. Pass its best_estimator_"),
        (AgglomerativeClustering(), "AgglomerativeClustering lacks. Pass a KMeans"),
    ],
)
def test_another_kind_of_model_is_refused_by_name(draw, model, message):
    with pytest.raises(TypeError, match=message):
        draw(model.fit(X), X)


def test_clusters_need_a_fit():
    with pytest.raises(NotFittedError):
        plot.clusters(KMeans(), X)
