"""Embeds the newsgroups' posts for the workloads that search them: python -m bench.embed

It needs `sentence-transformers`, which downloads the model, and it takes some minutes.
"""

import numpy as np

from .public_data import EMBEDDINGS, newsgroups

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
MAX_TOKENS = 64  # of each post's opening, a few sentences


def main() -> None:
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(MODEL)
    model.max_seq_length = MAX_TOKENS
    embeddings = model.encode([post["body"] for post in newsgroups()], show_progress_bar=True)
    EMBEDDINGS.parent.mkdir(exist_ok=True)
    np.save(EMBEDDINGS, embeddings)


if __name__ == "__main__":
    main()
