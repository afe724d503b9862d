import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from imgsweep import spec as specs
from imgsweep.errors import InputError
from imgsweep.spec import feature_parts, model_params

WORDS = [
    "knn",
    "svm",
    "hog",
    "pixels",
    "+",
    " ",
    " ",
    "=",
    ",",
    "k",
    "C",
    "pca",
    "gamma",
    "hog.cells",
    "1",
    "0.5",
    "-3",
    "1e400",
    "nan",
    "auto",
]


def parse_models(text):
    return specs.parse_models(text).choices()


def parse_features(text):
    return specs.parse_features(text).choices()


def test_comma_lists_are_crossed_in_order():
    assert list(map(str, parse_models("svm C=1,10 kernel=rbf,linear"))) == [
        "svm C=1 kernel=rbf",
        "svm C=1 kernel=linear",
        "svm C=10 kernel=rbf",
        "svm C=10 kernel=linear",
    ]


@pytest.mark.parametrize("typed", ["knn k=1,3", " KNN  k = 1, 3 ", "knn k=1.0,3,3", "knn\tk=1,3e0"])
def test_spelling_does_not_matter(typed):
    assert [choice.to_json() for choice in parse_models(typed)] == [{"name": "knn", "k": 1}, {"name": "knn", "k": 3}]


def test_keys_left_out_take_their_defaults():
    assert model_params(parse_models("bernoulli threshold=0.2")[0]) == {"threshold": 0.2, "alpha": 1, "prior": True}


def test_a_joined_feature_hands_each_part_its_keys():
    [choice] = parse_features("hog + pixels hog.cells=7 pca=3")
    parts = dict(feature_parts(choice))
    assert (list(parts), parts["hog"]["cells"], choice.given["pca"]) == (["hog", "pixels"], 7, 3)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("forest", "no model 'forest'; choose from bernoulli"),
        ("svm c=1", "svm has no key 'c'; its keys are C,"),
        ("knn k=0", "k must be a whole number from 1"),
        ("knn k=1.5", "k='1.5' is not allowed"),
        ("knn k=1 3", "k='1 3' is not allowed"),
        ("knn k=", "k='' is not allowed"),
        ("knn 3", "cannot read 'knn 3'"),
        ("knn k=1 k=2", "gives a key twice"),
        ("gaussian c=0", "c='0' is not allowed"),
        ("svm C=nan", "C='nan' is not allowed"),
        ("svm kernel=sigmoid", "rbf or poly or linear"),
        ("svm " + " ".join(f"{key}={','.join(map(str, range(1, 999)))}" for key in ("C", "gamma")), "limit is 100,000"),
    ],
    ids=lambda text: text[:20],
)
def test_mistakes_are_named(spec, message):
    with pytest.raises(InputError, match=message):
        parse_models(spec)


@settings(max_examples=400)
@given(st.sampled_from([parse_models, parse_features]), st.text() | st.lists(st.sampled_from(WORDS)).map("".join))
def test_any_text_gives_choices_that_read_back_or_our_error(parse, text):
    try:
        choices = parse(text)
    except InputError:
        return
    assert choices
    assert all(parse(str(choice)) == [choice] for choice in choices)
