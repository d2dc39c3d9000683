from html.parser import HTMLParser

import pandas as pd

from fastml import config_context
from tests.saved.models import TABLE, TARGETS
from tests.twins import OURS, THEIRS


class Page(HTMLParser):
    """The elements of a diagram, its text, and the name and state of each box."""

    def __init__(self, estimator):
        super().__init__()
        self.open, self.tags, self.text, self.boxes = [], set(), "", []
        self.feed(estimator._repr_html_())
        assert self.open == []

    def handle_starttag(self, tag, attributes):
        self.open.append((tag, dict(attributes)))
        self.tags.add(tag)

    def handle_endtag(self, tag):
        assert self.open.pop()[0] == tag

    def handle_data(self, data):
        self.text += data
        if len(self.open) > 1 and self.open[-2][0] == "summary":
            self.boxes.append((data, self.open[-2][1]["title"]))


def test_a_search_shows_its_steps_from_either_library_and_whether_they_are_fitted():
    columns = OURS.make_column_transformer(
        (OURS.SimpleImputer(), ["size"]), (THEIRS.OneHotEncoder(), ["kind"]), remainder=OURS.MinMaxScaler()
    )
    search = OURS.GridSearchCV(OURS.make_pipeline(columns, "passthrough", OURS.Ridge()), {"ridge__alpha": [0.125]})
    names = ["GridSearchCV", "Pipeline", "ColumnTransformer", "SimpleImputer", "OneHotEncoder", "MinMaxScaler", "Ridge"]
    assert Page(search).boxes == [(name, "unfitted") for name in names]
    page = Page(search.fit(TABLE, TARGETS))
    assert page.boxes == [(name, "fitted") for name in names]
    assert all(text in page.text for text in ("simpleimputer: ['size']", "passthrough", "alpha0.125"))


def test_the_users_text_stays_text():
    text = '</div><script>alert("&amp;")</script> $x$ <b>'
    step = type(text, (OURS.SimpleImputer,), {})(fill_value=text, missing_values=pd.NA)
    page = Page(OURS.ColumnTransformer([(text, step, [text]), ("other", text, [0])]))
    assert page.tags == {"style", "div", "details", "summary", "table", "tr", "td", "span"}
    assert page.text.count(text) == 5


def test_a_huge_or_invalid_composite_still_shows():
    union = OURS.ColumnTransformer([(f"n{i}", OURS.StandardScaler(), list(range(1000))) for i in range(1000)])
    assert len(union._repr_html_()) < 100_000
    assert "and 900 more" in Page(union).text
    assert Page(OURS.Pipeline([OURS.Ridge()])).boxes == [("Pipeline", "unfitted")]


def test_the_setting_display_chooses_text():
    assert OURS.Ridge()._repr_mimebundle_().keys() == {"text/plain", "text/html"}
    with config_context(display="text"):
        assert not hasattr(OURS.Ridge(), "_repr_html_")
        assert OURS.Ridge()._repr_mimebundle_() == {"text/plain": "Ridge()"}
