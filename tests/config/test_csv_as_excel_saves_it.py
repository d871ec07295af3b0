"""Encodings, headings and currencies in a CSV file give the clean file's result."""

from pathlib import Path

import gymnasium
import pytest
from experiments import experiment, train

from sealegs.config import ScheduleConfig
from sealegs.config.documents import read_document, read_text
from sealegs.errors import InputError

ENCODINGS = ["utf-8", "utf-8-sig", "cp1252", "utf-16"]


class Store(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(2)
    holding_cost, demand, Tout = 0.0, 0.0, 0.0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        return 0, self.holding_cost + self.demand + self.Tout, False, False, {}


def schedule(text, encoding="utf-8", **options):
    Path("past.csv").write_bytes(text.encode(encoding))
    return {"csv": {"path": "past.csv", "steps_per_row": 1, **options}}


def rows(text, encoding="utf-8", **options):
    entries = ScheduleConfig.from_dict(schedule(text, encoding, **options)).expand().regimes
    return [dict(entry.axes) for entry in entries]


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("text", ["°C", "€", "café", "t °C\n1\n", "cost\n€5\n", "name: été\n"])
def test_even_a_short_text_comes_out_right(text, encoding):
    Path("short").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert read_text(Path("short")) == text


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_table_and_a_document_in_any_of_those_encodings(encoding):
    text = "Saison\tT Out (°C)\tPrice\r\nété\t-3,5\t0,15 €\r\n"
    assert rows(text, encoding) == [{"Saison": "été", "t_out": -3.5, "Price": 0.15}]
    Path("run.yaml").write_bytes("run: {name: été}".encode(encoding))
    assert read_document("run.yaml").data == {"run": {"name": "été"}}


@pytest.mark.parametrize(
    ("heading", "axes"),
    [
        ("Holding Cost", {"holding_cost": 1}),
        ("HOLDING\u00a0COST [$/unit]", {"holding_cost": 1}),
        ("T_out", {"T_out": 1}),
        ("pos[0]", {"pos[0]": 1}),
        ("cfg.wall.u_value", {"cfg.wall.u_value": 1}),
        ("cfg.t_mean (°C)", {"cfg": {"t_mean": 1}}),
    ],
)
def test_a_heading_names_its_axis(heading, axes):
    assert rows(f"{heading}\n1\n") == [axes]


def test_a_named_column_is_found_without_its_unit_unless_one_matches_exactly():
    assert rows("Cost ($),x\n1,2\n", axes=["cost"]) == [{"cost": 1}]
    assert rows("cost (old),cost\n1,2\n", axes=["cost"]) == [{"cost": 2}]


@pytest.mark.parametrize("environment", [{}, {"variants": {"north": {}, "south": {}}}])
def test_the_environment_decides_the_case_of_a_name(environment, monkeypatch):
    spec = gymnasium.envs.registration.EnvSpec("Store-v0", Store)
    monkeypatch.setitem(gymnasium.registry, "Store-v0", spec)
    regimes = schedule("Holding Cost,Demand,Tout\n$0.25,10,100\n$0.50,20,200\n")
    document = experiment("Store-v0", regimes=regimes, steps=2)
    document["env"] |= environment
    assert train(document).trace["reward"].to_list() == [110.25, 220.5]


def test_a_compiled_environment_takes_capitals_too():
    def trace(heading):
        regimes = schedule(f"{heading}\n1\n3\n", steps_per_row=8)
        return train(experiment("gymnax/Pendulum-v1", regimes=regimes, steps=16)).trace["reward"]

    assert trace("G").equals(trace("g"))


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("$0.15", 0.15),
        ("-$0.15", -0.15),
        ("$-0.15", -0.15),
        ("($0.15)", -0.15),
        ("$ (0.15)", -0.15),
        ('"£1,200.50"', 1200.5),
        ('"0,15\u00a0€"', 0.15),
        ("$7.50-", -7.5),
        ("USD 3", 3),
        ("-3 °C", -3),
    ],
)
def test_a_number_may_carry_its_currency_or_degrees(cell, value):
    assert rows(f"day,cost\n1,{cell}\n") == [{"day": 1, "cost": value}]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,cost\n1,$1\n2,€1\n", r":3: column 'cost': '€1' is not in \$.*Convert it"),
        ("a,t\n1,3°C\n2,40°F\n", r":3: column 't': '40°F' is not in °C"),
        ("a;cost\n1;$1.250\n", r":2: column 'cost': '\$1.250' is 1.25 or 1250. Set decimal"),
        ("a,cost\n1,$1\n2,$2k\n", r":3: column 'cost': '\$2k' is text among numbers"),
        ("a,Rate (%)\n1,5\n", r":2: column 'Rate \(%\)': '5' .*Write 5%"),
        ("t (°C),t (°F)\n1,2\n", "2 columns called 't'"),
    ],
)
def test_an_ambiguous_cell_is_refused_with_its_line_and_the_fix(text, message):
    with pytest.raises(InputError, match=message):
        rows(text)


def test_an_accent_is_the_same_whether_or_not_it_is_a_character_of_its_own():
    assert rows("Be\u0301ton\ne\u0301te\u0301\n", axes={"x": "béton"}) == [{"x": "été"}]
