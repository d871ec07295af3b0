import math

import pytest

from sealegs.config.schemas.reward import RewardSpec
from sealegs.errors import InputError


def spec_with(**component):
    return RewardSpec.from_dict({"name": "mine", "components": [{"type": "ledger", **component}]})


def test_optional_fields_have_the_documented_defaults():
    assert spec_with().to_dict() == {
        "name": "mine",
        "components": [{"type": "ledger", "weight": None, "clip": None, "params": {}}],
        "aggregation": "weighted_sum",
        "gates": [],
    }


def test_a_component_type_is_not_looked_up_while_parsing():
    assert spec_with(type="from_a_later_plugin").components[0].type == "from_a_later_plugin"


@pytest.mark.parametrize("clip", [[None, 0], (-math.inf, 0)])
def test_an_open_end_is_null_or_infinite(clip):
    assert spec_with(clip=clip).components[0].clip == [None, 0]


@pytest.mark.parametrize(
    ("component", "message"),
    [
        ({"wieght": 1}, r"components\.0\.wieght: unknown key\. Did you mean 'weight'"),
        ({"weight": True}, r"components\.0\.weight: expected a number"),
        ({"weight": math.nan}, r"components\.0\.weight: should be a finite number"),
        ({"clip": 1}, r"components\.0\.clip: expected \[low, high\]"),
        ({"clip": [0, 1, 2]}, r"components\.0\.clip: expected \[low, high\]"),
        ({"clip": [1, 0]}, "the low end, 1, is above the high end, 0"),
        ({"clip": [math.inf, None]}, r"components\.0\.clip\.0: should be a finite number"),
    ],
)
def test_a_bad_component_is_refused_by_its_path(component, message):
    with pytest.raises(InputError, match=message):
        spec_with(**component)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"name": None}, "name: should be a valid string"),
        ({"components": []}, "components: list at least one"),
        ({"aggregation": "product"}, "aggregation: should be 'weighted_sum'"),
        ({"gates": [{"unless_any_positive": []}]}, r"gates\.0\.component: is required"),
        ({"gate": []}, "Did you mean 'gates'"),
    ],
)
def test_a_bad_specification_is_refused_by_its_path(change, message):
    with pytest.raises(InputError, match=message):
        RewardSpec.from_dict(spec_with().to_dict() | change)
