import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

from fastml._kernels import LEVEL
from tests.programs import ROOT, WITHOUT_SKLEARN, run


def run_example(name, *arguments):
    """With scikit-learn hidden, and warnings as errors. -W would also make pyparsing audit matplotlib's grammars."""
    program = WITHOUT_SKLEARN + "import runpy, warnings; warnings.simplefilter('error'); sys.argv.pop(0)\n"
    program += "runpy.run_path(sys.argv[0], run_name='__main__')"
    return run("-c", program, ROOT / "examples" / name, *arguments)


def demo_scores(output):
    """Each library's score, by the model's name."""
    rows = re.findall(r"^  (\S.*?)  +(\d.* ms)", output, re.MULTILINE)
    return {name: [float(score) for score in re.findall(r"(\S+) +\S+ ms", cells)] for name, cells in rows}


def test_demo():
    output = run_example("demo.py").stdout
    assert f"instruction set: {LEVEL}" in output
    assert "pip install scikit-learn" in output
    scores = [score for (score,) in demo_scores(output).values()]
    assert len(scores) == 11
    assert min(scores[:8]) > 0.8
    assert min(scores[8:]) > 0.6


def test_demo_scores_as_it_does_with_scikit_learn():
    scores = demo_scores(run(ROOT / "examples/demo.py").stdout)
    assert len(scores) == 11
    for name, (ours, theirs) in scores.items():
        assert ours == pytest.approx(theirs, abs=0.04), name


def test_distances():
    assert run_example("distances.py").stdout.splitlines() == [
        "manhattan: 7",
        "euclidean: 5",
        "chebyshev: 4",
        f"minkowski, p=3: {91 ** (1 / 3):.4f}",
        "cosine, (1, 0) to (3, 4): 0.4",
        "uniform weights at 1: large, 15",
        "distance weights at 1: small, 10",
    ]


def test_custom_metrics():
    output = run_example("custom_metrics.py").stdout
    assert "London is nearest to Paris: 343 km" in output
    assert "[0.125 0.    0.875]" in output


def test_fashion_mnist():
    folder = Path(os.environ.get("FASHION_MNIST", "/usr/share/datasets/fashion-mnist"))
    if not folder.is_dir():
        pytest.skip("install Debian's dataset-fashion-mnist, or name its folder in FASHION_MNIST")
    assert "accuracy 0.8554" in run_example("fashion_mnist.py", folder).stdout  # as scikit-learn's


@pytest.mark.parametrize("options", [["--plot"], ["--polars"]])
def test_heart_disease(data_folder, tmp_path, options):
    csv = data_folder / "heart_disease.csv"
    output = run_example("heart_disease.py", csv, "--out", tmp_path, *options).stdout
    assert "[[143  16]\n [  7 142]]" in output
    assert "{'knn__n_neighbors': 9, 'knn__p': 2, 'knn__weights': 'distance'} scores 0.98879" in output
    assert len(list(tmp_path.glob("*.png"))) == 2 * ("--plot" in options)

    program = "import joblib, pandas\nt = pandas.read_csv(sys.argv[1])\n"
    program += "print(joblib.load(sys.argv[2]).score(t, t.iloc[:, -1]))"
    assert float(run("-c", WITHOUT_SKLEARN + program, csv, tmp_path / "heart_best.joblib").stdout) > 0.99


def test_heart_disease_prints_the_same_with_scikit_learn(data_folder, tmp_path):
    # As far as the search, which would take scikit-learn a while.
    source = (ROOT / "examples/heart_disease.py").read_text("utf-8").partition("grid =")[0]
    ours, theirs = (
        run("-c", source.replace("fastml", library), data_folder / "heart_disease.csv", "--out", tmp_path).stdout
        for library in ("fastml", "sklearn")
    )
    assert "weighted avg" in theirs
    assert ours == theirs


def test_adult(data_folder):
    errors = re.findall(r"error (\S+) % \(published: (\S+) %", run_example("adult.py", data_folder / "adult").stdout)
    assert [published for _, published in errors] == ["21.42", "20.35", "15.54", "16.12"]
    assert all(12 < float(ours) < float(published) for ours, published in errors[:3])
    assert errors[3][0] == "17.49"


def test_wine(tmp_path):
    output = run_example("wine.py", "--out", tmp_path).stdout
    assert "naive Bayes: 31 of 36\na new wine is in class 0" in output
    assert re.search(r"gini tree: (29|30|31) of 36", output)
    assert re.search(r"entropy tree: (33|34) of 36", output)
    assert "proline" in subprocess.check_output(["dot", "-Tsvg", tmp_path / "tree.dot"], text=True)
    assert (tmp_path / "tree.png").exists()


def test_by_hand():
    assert run_example("by_hand.py").stdout.splitlines() == [
        "priors: yes 0.625, no 0.375",
        "with Laplace smoothing, P(overcast | no) is 1/6",
        "entropy 0.918 bits",
        "weather: information gain 0.252, Gini index 0.333",
        "wind: information gain 0.459, Gini index 0.222",
        "the root by entropy: wind",
        "the root by gini: wind",
    ]


def test_three_blobs(tmp_path):
    output = run_example("three_blobs.py", "--out", tmp_path).stdout
    assert "inertia 2267.44" in output
    assert "silhouette 0.6996" in output
    assert "labels equal predictions: True" in output
    assert len(list(tmp_path.glob("*.png"))) == 2


@pytest.mark.slow
def test_newsgroups(data_folder):
    output = run_example("newsgroups_clusters.py", data_folder / "newsgroups20.jsonl.bz2").stdout
    euclidean, cosine = map(float, re.findall(r"Rand index (\S+)", output))
    assert cosine > max(1.5 * euclidean, 0.15)


def test_sms_spam(data_folder):
    output = run_example("sms_spam.py", data_folder / "sms_spam/SMSSpamCollection.tsv.gz").stdout
    assert "5,574 messages" in output
    assert [float(found) > 0.98 for found in re.findall(r"accuracy (\S+)", output)] == [True, True]
    assert re.findall(r"^(spam|ham): ", output, re.MULTILINE) == ["spam", "ham"]


def test_ten_points(tmp_path):
    output = run_example("ten_points.py", "--out", tmp_path).stdout
    assert "least squares: 40.6031 + 2.9809 x" in output
    assert "sgd ends at (41.4507, 2.8707)" in output
    ends = re.findall(r"ends at \((\S+), (\S+)\)", output)
    assert [(round(float(intercept)), round(float(slope), 1)) for intercept, slope in ends] == [(41, 2.9)] * 5
    assert len(list(tmp_path.glob("*.png"))) == 2


def test_logic_gates(tmp_path):
    assert run_example("logic_gates.py", "--out", tmp_path).stdout.splitlines() == [
        "AND is [0 0 0 1]; a perceptron learns 4 of 4",
        "OR is [0 1 1 1]; a perceptron learns 4 of 4",
        "NAND is [1 1 1 0]; a perceptron learns 4 of 4",
        "XOR is [0 1 1 0]; a perceptron learns 2 of 4",
    ]
    assert (tmp_path / "gates.png").exists()


def test_shapes(tmp_path):
    scores = re.findall(r", (.+): adjusted Rand index (\S+)", run_example("shapes.py", "--out", tmp_path).stdout)
    assert len(scores) == 12
    for name, score in scores:
        assert float(score) < 0.6 if name in ("K-Means", "Gaussian mixture") else float(score) == 1, name
    assert (tmp_path / "shapes.png").exists()


def test_support_vectors(tmp_path):
    output = run_example("support_vectors.py", "--out", tmp_path).stdout
    counts, scores = np.array(re.findall(r"(\d+) support vectors, test accuracy (\S+)", output), float).T
    assert scores[0] < 0.9 < scores[1] < scores[2] + 0.02
    assert counts[2] < counts[1]
    assert (tmp_path / "support_vectors.png").exists()


def test_housing_towns(data_folder, tmp_path):
    output = run_example("housing_towns.py", data_folder / "housing.csv.gz", "--out", tmp_path).stdout
    assert "DBSCAN: 33 towns, and 2,954 districts outside them\n  12.7 million people around 34.0 N, 118.1 W" in output
    assert "HDBSCAN: 23 towns" in output
    assert (tmp_path / "towns.png").exists()


def test_housing_forest(data_folder):
    output = run_example("housing_forest.py", data_folder / "housing.csv.gz", "--trees", "30").stdout
    out_of_bag, held_out = map(float, re.findall(r"bag (\S+), on held-out districts (\S+)", output)[0])
    assert 0.79 < out_of_bag == pytest.approx(held_out, abs=0.02)
    assert output.splitlines()[1].split()[0] == "median_income"
    assert 87 < float(re.findall(r"hold (\S+) %", output)[0]) < 95


def test_adult_boosting(data_folder, tmp_path):
    output = run_example("adult_boosting.py", data_folder / "adult", "--out", tmp_path).stdout
    tree, forest, boosting = map(float, re.findall(r"log loss (\S+)", output))
    assert tree > forest > 0.28 > boosting
    assert "gained most from\nrelationship" in output
    assert (tmp_path / "rounds.png").exists()
