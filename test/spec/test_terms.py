import pytest

from cloudattention_core.model.checkpoint import list_shipped_models, read_checkpoint
from cloudattention_core.spec.card import Credit
from cloudattention_core.spec.terms import describe_terms


@pytest.mark.parametrize(
    ("terms", "expected"),
    [
        (["CC0", "CC BY 3.0", "Public domain"], "any use, commercial too"),
        (["CC0", "CC BY-NC-SA"], "non-commercial use only, by the terms of data 1"),
        (["academic research", "not stated"], "non-commercial use only, by the terms of data 0"),
        (["CC0", "CC BY-SA"], "any use that these allow, with the credits below: data 1"),
        (["CC BY, with further terms"], "any use that these allow"),
        ([""], "any use that these allow"),
        ([], "unknown"),
    ],
)
def test_the_strictest_terms_decide(terms, expected):
    credits = [Credit(name=f"data {i}", terms=text) for i, text in enumerate(terms)]
    assert describe_terms(credits).startswith(expected)


@pytest.mark.parametrize("model", list_shipped_models())
def test_only_the_open_models_allow_commercial_use(model):
    terms = describe_terms(read_checkpoint(model)[0].training_data)
    assert terms.startswith("any use, commercial" if model.endswith("_open") else "non-commercial")
