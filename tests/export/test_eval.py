import json
import shutil
from pathlib import Path

import pytest
from bundles import exported
from commands import invoke
from experiments import experiment, regime

import sealegs
from sealegs.errors import InputError
from sealegs.export.loading import load_bundle
from sealegs.records.reading import read_trace
from sealegs.training.setup.resolve import compile_experiment

FIXTURE = Path(__file__).parents[1] / "fixtures/v1/bundle"


def write(document):
    Path("later.yaml").write_text(json.dumps(document))
    return "later.yaml"


def test_it_scores_the_frozen_policy_under_a_new_schedule_as_a_run(tmp_path):
    regimes = [regime("calm", 100), regime("dear", level=3.0)]
    document = experiment("worlds:Hoarder", steps=200, regimes=regimes, run={"output_dir": "out"})
    del document["algorithm"]
    assert "dear" in invoke("eval", FIXTURE, "--config", write(document))
    trace = read_trace(tmp_path / "out/later-bundle/traces.jsonl")

    import worlds

    from sealegs.envs.seeds import env_seeds

    env, policy, actions = worlds.Hoarder(), load_bundle(FIXTURE), []
    observation, _ = env.reset(seed=env_seeds(0, 1)[0])
    for _ in range(200):
        actions.append(policy.act(observation))
        observation, _, terminated, _, _ = env.step(actions[-1])
        observation = env.reset()[0] if terminated else observation
    assert trace["action"].to_list() == actions
    assert trace["reward"][100:].max() > 1 > trace["reward"][:100].max()
    assert sealegs.aggregate(["out"]).scores["family"].to_list() == ["bundle"]


def test_it_leaves_the_documents_own_run_alone_and_never_shows_an_older_bundles_score(tmp_path):
    def always(action):
        algorithm = {"name": "scripted", "params": {"rule": "rules:always"}}
        algorithm["params"]["kwargs"] = {"action": action}
        run = {"name": "run", "output_dir": str(tmp_path / "a")}
        return experiment(algorithm=algorithm, steps=8, run=run)

    _, bundle = exported(always(0), tmp_path / "a")
    before = (tmp_path / "a/run/traces.jsonl").read_bytes()
    command = ["eval", bundle, "--config", write(always(0))]
    with pytest.raises(InputError, match="--allow 'rules'"):
        invoke(*command)
    invoke(*command, "--allow", "rules")
    assert (tmp_path / "a/run/traces.jsonl").read_bytes() == before
    _, other = exported(always(1), tmp_path / "b")
    (other / "manifest.json").replace(bundle / "manifest.json")
    with pytest.raises(InputError, match=r"algorithm\.params\.sha256: was"):
        invoke(*command, "--allow", "rules")


def test_a_bundle_for_other_spaces_is_refused():
    with pytest.raises(InputError, match=r"made for other spaces.*shape\.0: was 2, now 4"):
        invoke("eval", FIXTURE, "--config", write(experiment("CartPole-v1")))


def test_a_main_config_with_no_limit_is_refused(repository):
    with pytest.raises(InputError, match=r"--set rollout\.total_steps=N"):
        invoke("eval", FIXTURE, "--config", repository / "examples/python/cartpole_dqn_config.py")


def test_a_document_finds_its_bundle_beside_itself(tmp_path):
    shutil.copytree(FIXTURE, "study/shipped")
    document = experiment(algorithm={"name": "bundle", "params": {"path": "shipped"}})
    Path("study/later.yaml").write_text(json.dumps(document))
    params = compile_experiment("study/later.yaml").algorithm.params
    assert params["path"] == str(tmp_path / "study/shipped")
