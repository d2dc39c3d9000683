"""Clusters posts by their words, with plain and with spherical K-Means.

The data is Ken Lang's 20 Newsgroups (http://qwone.com/~jason/20Newsgroups/), as bzipped lines of JSON with a `label`
and a `body`.
"""

import argparse
import bz2
import json
from pathlib import Path

from fastml.cluster import KMeans
from fastml.feature_extraction.text import TfidfVectorizer
from fastml.metrics import adjusted_rand_score

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("posts", type=Path)
with bz2.open(parser.parse_args().posts, "rt", encoding="utf-8") as lines:
    posts = [json.loads(line) for line in lines]

vectoriser = TfidfVectorizer(stop_words="english", min_df=5, max_df=0.1, sublinear_tf=True)
X = vectoriser.fit_transform(post["body"] for post in posts)
for metric in ("euclidean", "cosine"):
    model = KMeans(20, metric=metric, random_state=0).fit(X)
    agreement = adjusted_rand_score([post["label"] for post in posts], model.labels_)
    print(f"{metric}: adjusted Rand index {agreement:.3f} against the newsgroups")

words = vectoriser.get_feature_names_out()
for centre in model.cluster_centers_:
    print(" ", *words[centre.argsort()[:-7:-1]])
