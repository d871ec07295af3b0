"""Every kind of space, with every backend that can take it."""

import re

import numpy as np
import pytest
import simulators
from bundles import PPO
from experiments import experiment, regime, train
from gymnasium import spaces

from sealegs.errors import InputError, SealegsWarning, SettingError
from sealegs.policies.layers import Convolution, new_layer
from sealegs.policies.space_data import Spaces
from sealegs.policies.spaces import action_layout, observation_layout
from sealegs.training.checking.checks import check


def test_a_nested_observation_is_encoded_in_sorted_order_without_its_mask():
    members = [
        ("z", spaces.Tuple([spaces.Discrete(3, start=2), spaces.MultiBinary(2)])),
        ("action_mask", spaces.MultiBinary(2)),
        ("a", spaces.MultiDiscrete([2, 2], start=[-1, 0])),
    ]
    observation = {"z": (4, [1, 0]), "action_mask": [1, 1], "a": [-1, 1]}
    encoded = observation_layout(spaces.Dict(members)).encode(np, observation)
    assert encoded.tolist() == [1, 0, 0, 1, 0, 0, 1, 1, 0]


@pytest.mark.parametrize(
    ("box", "kind"),
    [
        (spaces.Box(0, 255, (84, 84, 3), np.uint8), "image"),
        (spaces.Box(0, 255, (84, 84), np.uint8), "image"),
        (spaces.Box(0, 1, (4, 10, 10)), "image"),
        (spaces.Box(-5, 5, (10, 10, 4)), "numbers"),
        (spaces.Box(0, 1, (10, 10)), "numbers"),
        (spaces.Box(0, 255, (4, 4, 3), np.uint8), "numbers"),
    ],
)
def test_what_counts_as_an_image(box, kind):
    assert observation_layout(box).parts[0].kind == kind


@pytest.mark.parametrize(("kernel", "stride"), [(3, 1), (2, 2), (3, 2)])
def test_a_convolution_equals_jaxs_own(kernel, stride):
    import jax

    rng = np.random.default_rng(0)
    images = rng.random((2, 9, 8, 3), np.float32)
    layer = new_layer(rng, kernel**2 * 3, 4, initializer="uniform")
    weight, order = layer["weight"].reshape(kernel, kernel, 3, 4), ("NHWC", "HWIO", "NHWC")
    expected = jax.lax.conv_general_dilated(
        images, weight, [stride] * 2, "VALID", dimension_numbers=order
    )
    apply = Convolution(kernel, stride, 4).apply
    for found in (
        apply(np, layer, images),
        jax.jit(apply, static_argnums=0)(jax.numpy, layer, images),
    ):
        np.testing.assert_allclose(found, np.asarray(expected) + layer["bias"], atol=1e-5)


def test_unsupported_spaces_are_named():
    with pytest.raises(SettingError, match="Sequence at 'orders' is not supported"):
        observation_layout(spaces.Dict(orders=spaces.Sequence(spaces.Discrete(2))))
    with pytest.raises(SettingError, match=r"action space Box.*int64.* is not supported"):
        action_layout(spaces.Box(0, 9, (2,), np.int64))
    with pytest.warns(SealegsWarning, match="'mission' is text"):
        observation_layout(spaces.Dict(mission=spaces.Text(9), seen=spaces.Discrete(2)))


@pytest.mark.parametrize("actions", ["discrete", "multi", "box"])
def test_spaces_come_back_from_plain_data(actions):
    original = Spaces.of(simulators.Everything(actions))
    assert Spaces.from_dict(original.to_dict()) == original


@pytest.mark.parametrize("name", ["dqn", "discrete_hill_climbing"])
def test_the_discrete_backends_take_several_masked_choices_and_refuse_a_box(name):
    algorithm = {"name": name, "params": {"hidden_sizes": [4]} if name == "dqn" else {}}
    result = train(experiment("simulators:Everything", {"actions": "multi"}, algorithm, steps=64))
    assert result.trace["action"].n_unique() > 1
    with pytest.raises(InputError, match=f"{name} needs .*a Box"):
        train(experiment("Pendulum-v1", algorithm=algorithm))


def test_the_manuals_compiled_environment_and_network_work(repository, tmp_path, monkeypatch):
    pages = [
        (repository / "docs" / page).read_text() for page in ("environments.md", "networks.md")
    ]
    code = [
        block for page in pages for block in re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    ]
    (tmp_path / "from_the_manual.py").write_text("\n".join(code))
    monkeypatch.syspath_prepend(tmp_path)
    algorithm = {**PPO, "policy": {"id": "from_the_manual:Agent", "kwargs": {"width": 4}}}
    regimes = [regime("quiet", 64), regime("busy", arrival_rate=0.9)]
    sections = {"regimes": regimes, "trace": {"info_keys": ["backlog"]}}
    found = check(experiment("from_the_manual:Queue", algorithm=algorithm, **sections), steps=250)
    assert [finding.name for finding in found if finding.status != "ok"] == ["masks"]
