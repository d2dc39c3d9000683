"""Tells spam from wanted text messages, by their words and by their character n-grams.

The data is the SMS Spam Collection of Tiago Almeida and José María Gómez Hidalgo, as gzipped lines of a label, a tab
and a message.
"""

import argparse
import gzip
from pathlib import Path

from fastml.feature_extraction.text import CountVectorizer, TfidfVectorizer
from fastml.linear_model import LogisticRegression
from fastml.metrics import confusion_matrix
from fastml.model_selection import train_test_split
from fastml.naive_bayes import MultinomialNB
from fastml.pipeline import make_pipeline

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("messages", type=Path)
with gzip.open(parser.parse_args().messages, "rt", encoding="utf-8-sig") as lines:
    labels, messages = zip(*(line.split("\t", 1) for line in lines if line.strip()), strict=True)
print(f"{len(messages):,} messages, of which {labels.count('spam')} are spam")
train, test, train_labels, test_labels = train_test_split(messages, labels, stratify=labels, random_state=0)

by_words = make_pipeline(CountVectorizer(), MultinomialNB(alpha=0.1))
by_characters = make_pipeline(
    TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 4), min_df=2, sublinear_tf=True), LogisticRegression(C=100)
)
for name, model in {"words, naive Bayes": by_words, "characters, logistic regression": by_characters}.items():
    predicted = model.fit(train, train_labels).predict(test)
    (passed, blocked), (missed, caught) = confusion_matrix(test_labels, predicted)
    print(
        f"{name}: accuracy {(passed + caught) / len(test):.4f} with {len(model[0].vocabulary_):,} terms; "
        f"{missed} spam missed, {blocked} wanted messages blocked"
    )

ham, spam = by_words[-1].feature_log_prob_
print("the most telling words:", *by_words[0].get_feature_names_out()[(ham - spam).argsort(kind="stable")[:8]])
for message in ("You have won a prize! Call now to claim it", "Are we still on for lunch tomorrow?"):
    print(f"{by_characters.predict([message])[0]}: {message}")
