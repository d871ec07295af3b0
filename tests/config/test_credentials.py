"""No credential reaches a stored file or a message. Every credential here is made up."""

import json
import re
import traceback
import zipfile
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest
from commands import invoke
from experiments import StopAt, experiment, train
from main_configs import pair, pipeline
from plants import RECEIVED, Login

import sealegs
from sealegs import redaction
from sealegs.config import compile_config, save_config
from sealegs.config.values.live_objects import describe_live
from sealegs.errors import InputError, RunError
from sealegs.records.layout import default_directory

MARK = "zq7made"
SECRET, ROTATED = f"{MARK}Up-31", f"{MARK}Next-32"


@pytest.fixture(autouse=True)
def _a_process_that_has_seen_nothing(monkeypatch):
    monkeypatch.setattr(redaction, "_remembered", {})
    RECEIVED.clear()


def leaks(mark=MARK):
    """The paths under the working directory that have the mark in their name or their bytes."""
    paths = list(Path().rglob("*"))
    assert any(path.is_file() for path in paths)
    assert not any(zipfile.is_zipfile(x) or x.suffix == ".gz" for x in paths if x.is_file())
    return [x for x in paths if mark in str(x) or (x.is_file() and mark.encode() in x.read_bytes())]


def plant(steps=10, env="plants:Plant", **kwargs):
    return experiment(env, kwargs, steps=steps)


def stored(directory="out/run"):
    return json.loads(Path(directory, "config.json").read_text())


def logins(secret):
    return {
        **dict.fromkeys(
            [
                *[
                    "password",
                    "db_password",
                    "dbPassword",
                    "PGPASSWORD",
                    "passwd",
                    "pwd",
                    "db_pass",
                ],
                *["token", "access_token", "api_key", "apiKey", "apikey", "secret", "credentials"],
                *[
                    "client_secret",
                    "aws_secret_access_key",
                    "private_key",
                    "password_prod",
                    "token2",
                ],
            ],
            secret,
        ),
        "as_bytes": {"password": secret.encode()},
        "headers": {"Authorization": f"Bearer {secret}", "X-Api-Key": secret, "Cookie": secret},
        "pairs": [("Authorization", secret), {"name": "x-token", "value": secret}],
        "auth": ("ada", secret),
        "api_keys": {"weather": secret},
        "servers": [{"host": "a", "login": {"password": secret}}],
        "argv": ["--password", secret],
        "command": f"sim --token {secret} --fast",
        "dsn": f"postgresql://ada:{secret}@db.invalid:5432/plant",
        "unescaped": f"amqp://ada:p@ss/{secret}#@queue.invalid/",
        "as_a_key": {f"mqtt://ada:{secret}@broker.invalid": [1, 2], "token": secret + "2"},
        "nameless": f"redis://:{secret}@cache.invalid",
        "url": f"https://api.invalid/v1?units=si&api_key={secret}&page=2",
        "odbc": f"Driver={{SQL}};Server=db;Uid=ada;Pwd={{a;{secret}}};",
        "libpq": f"host=db user=ada password='a {secret}'",
        "go": f"ada:{secret}@tcp(db.invalid:3306)/plant",
        "oracle": f"ada/{secret}@db.invalid:1521/plant",
        "as_json": json.dumps({"user": "ada", "password": secret}),
        "vendor": f"sk-{secret}A1B2C3D4E5F6G7H8",
        "login": Login("db", secret),
        "options": SimpleNamespace(inner=[Login("db", secret)]),
        "connect": partial(dict, password=secret),
    }


@pytest.mark.parametrize("name", logins(SECRET))
def test_a_credential_reaches_the_environment_and_no_file_and_may_be_rotated(name):
    given = logins(SECRET)[name]
    train(plant(**{name: given}), "out")
    assert repr(RECEIVED[0][name]) == repr(given)
    result = train(plant(20, **{name: logins(ROTATED)[name]}), "out")
    assert (result.steps, result.summary["events"][0]["event"]) == (20, "resumed")
    assert leaks() == []


def test_a_password_that_is_a_number_is_hidden_too():
    train(plant(password=907152463), "out")
    assert RECEIVED[0] == {"password": 907152463}
    assert leaks("907152463") == []


@pytest.mark.parametrize(
    ("name", "one", "other"),
    [
        ("max_tokens", 512, 1024),
        ("key", "position", "velocity"),
        ("obs_key", "robot0_eye_in_hand_image", "robot1_eye_in_hand_image"),
        ("keys", ["token", "speed"], ["token", "height"]),
        ("tokens", ["up", "down"], ["up", "left"]),
        ("pad_token", "<pad>", "<unk>"),
        ("token", "BTC", "ETH"),
        ("secret", 42, 43),
        ("secret_door", "north", "south"),
        ("low_pass", "gentle", "steep"),
        ("password_file", "/etc/one", "/etc/other"),
        ("use_auth", True, False),
        ("auth", {"user": "ada", "password": SECRET}, {"user": "bob", "password": SECRET}),
        ("url", "http://one:8080/a@b", "http://one:8081/a@b"),
        ("dsn", f"mysql://ada:{SECRET}@one/db", f"mysql://ada:{SECRET}@other/db"),
        ("login", Login("one", SECRET), Login("other", SECRET)),
    ],
)
def test_an_ordinary_setting_is_stored_and_a_change_of_it_is_refused(name, one, other):
    train(plant(**{name: one}), "out")
    if MARK not in repr(one):
        assert stored()["env"]["kwargs"] == {name: one}
    with pytest.raises(InputError, match=f"other settings:\n  env.kwargs.{name}") as refusal:
        train(plant(**{name: other}), "out")
    assert MARK not in str(refusal.value)


@pytest.mark.parametrize("file", ["config.json", "total_config.py", "formatted_total_config.py"])
def test_a_stored_configuration_says_which_variables_rerun_it(file, monkeypatch):
    given = {"db_password": SECRET, "dsn": f"mysql://ada:{ROTATED}@db/plant"}
    train(plant(**given), "out")
    with pytest.raises(InputError, match=r"env.kwargs.db_password: set the environment") as refusal:
        sealegs.run(f"out/run/{file}")
    names = re.findall(r"variable (\w+)", str(refusal.value))
    assert names == ["ENV_KWARGS_DB_PASSWORD", "ENV_KWARGS_DSN_SECRET"]
    for name, value in zip(names, [SECRET, ROTATED], strict=True):
        monkeypatch.setenv(name, value)
    assert sealegs.run(f"out/run/{file}").was_finished
    assert RECEIVED[-1] == given


@pytest.mark.filterwarnings("ignore:trying")
@pytest.mark.parametrize("moment", ["build", 3])
@pytest.mark.parametrize("given", [f"{SECRET}'\\é", "${env:PLANT}"])
def test_an_exception_that_quotes_a_credential_is_shown_without_it(moment, given, monkeypatch):
    monkeypatch.setenv("PLANT", SECRET)
    name = "account" if "$" in given else "password"
    Path("note").touch()
    with pytest.raises((InputError, RunError), match=r"ConnectionError.*no login with") as failure:
        train(plant(fails_at=moment, **{name: given}), "out")
    shown = "".join(traceback.format_exception(failure.value))
    assert "Refusal: refused" in shown
    assert MARK not in shown + repr(failure.value)
    assert leaks() == []


@pytest.mark.parametrize(
    "change",
    [
        {"env": {"id": "plants:Plant", "kwargs": [{"note": "x" * 27, "password": SECRET}]}},
        {"env": {"id": "plants:Plant", "kwargs": f"mysql://{'a' * 38}:{SECRET}@db"}},
        {"env": {"id": f"https://ada:{SECRET}@db"}},
        {"env": {"id": "plants:validated", "kwargs": {"password": SECRET}}},
        {"rollout": {"total_steps": {"token": SECRET}}},
    ],
)
def test_a_mistake_is_reported_without_the_credential(change):
    with pytest.raises(InputError) as refusal:
        sealegs.run(plant() | change)
    assert MARK not in "".join(traceback.format_exception(refusal.value))


def test_the_command_prints_no_credential(sealegs_command):
    Path("plant.json").write_text(json.dumps(plant(fails_at=3)))
    arguments = ["run", "--config", "plant.json", "--set", f"env.kwargs.password={SECRET}"]
    assert "${env:ENV_KWARGS_PASSWORD}" in invoke(*arguments, "--dry-run")
    with pytest.raises(InputError, match="has no settings inside it") as refusal:
        invoke(*arguments, "--set", "env.kwargs.password.x=1")
    result = sealegs_command(*arguments)
    assert (result.returncode, "warning: trying" in result.stderr) == (1, True)
    assert MARK not in result.stdout + result.stderr + str(refusal.value)
    assert leaks() == []


def test_variants_that_share_a_credential_rerun_from_the_stored_configuration(monkeypatch):
    variants = {x: {"id": "plants:Plant", "kwargs": {"token": SECRET, "site": x}} for x in "ab"}
    train(experiment({"variants": variants}, steps=10), "out")
    monkeypatch.setenv("ENV_KWARGS_TOKEN", SECRET)
    assert sealegs.run("out/run/config.json").was_finished
    assert leaks() == []


def test_a_sweep_and_its_report_hold_no_credential(monkeypatch):
    monkeypatch.setenv("PLANT", f"{MARK}Variable")
    monkeypatch.setenv("SCRATCH", "out")
    base = plant(40, account="${env:PLANT}", expects={"account": "PLANT"}, token=f"{MARK}Base")
    failing = {"env": {"kwargs": {"fails_at": 3, "api_key": f"{MARK}Family", "x": "${env:PLANT}"}}}
    sweep = {
        "base": base,
        "families": {"good": {}, "bad": failing},
        "grid": {"families.good.env.kwargs.password": [SECRET, ROTATED]},
        "output_dir": "${env:SCRATCH}/sweep",
    }
    with pytest.raises(RunError) as failure:
        sealegs.run(sweep, workers=1)
    monkeypatch.delenv("PLANT")
    sealegs.aggregate(["out/sweep"]).write_report("report.html")
    cells = sorted(path.name for path in Path("out/sweep").glob("*seed0"))
    assert cells == ["bad-seed0", *(f"good-password=credential{n}-seed0" for n in (1, 2))]
    assert "no login with *** ${env:PLANT}" in Path("out/sweep/bad-seed0/summary.json").read_text()
    assert MARK not in str(failure.value)
    assert leaks() == []


def test_a_python_configuration_saves_no_credential(monkeypatch):
    monkeypatch.setenv("PLANT", f"{MARK}Variable")
    monkeypatch.setenv("BATCH", "8")
    kwargs = {"password": SECRET, "account": "${env:PLANT}"}
    env = {"env_id": "plants:Plant", "env_kwargs": kwargs}
    policy = {"learn": {"batch_size": "${env:BATCH}"}}
    given = pair("gymnasium", env=env, policy=policy, max_env_step=32)
    cfg = compile_config(given)
    assert cfg.env.env_kwargs == {"password": SECRET, "account": f"{MARK}Variable"}
    save_config(cfg, "saved.py")
    for each in (given, cfg):
        trained = pipeline(each)
        assert RECEIVED[-1] == cfg.env.env_kwargs
    assert trained.result.config.algorithm.params["minibatch_size"] == 8
    assert leaks() == []
    with pytest.raises(InputError, match="variable ENV_ENV_KWARGS_PASSWORD"):
        compile_config("saved.py")


@pytest.mark.parametrize("given", [{"db_password": SECRET}, {"login": Login("db", SECRET)}])
def test_a_run_that_version_0_1_stored_in_clear_is_found_and_resumed(given):
    Path("plant.py").write_text(f"from plants import Login\nmain_config = {plant(**given)}")
    train(plant(**given), "out", hooks=[StopAt(5)])
    config = stored()
    config["env"]["kwargs"] = {
        key: x if isinstance(x, str) else {"<live object>": describe_live(x)}
        for key, x in given.items()
    }
    Path("out/run/config.json").write_text(json.dumps(config))
    del config["checkpoint"], config["rollout"]["total_steps"]
    for key in ("output_dir", "trace_path", "threads", "device", "inputs", "ignored_inputs"):
        del config["run"][key]
    Path("runs").mkdir()
    directory = Path("out/run").rename(default_directory("run", config))
    invoke("run", "--config", "plant.py")
    summary = json.loads((directory / "summary.json").read_text())
    assert (summary["steps"], summary["events"][0]["event"]) == (10, "resumed")
    assert leaks() == [Path("plant.py")]


@pytest.mark.parametrize("suffix", [".json", ".py"])
def test_a_credential_may_be_rotated_in_the_documents_own_file(suffix):
    file = Path(f"plant{suffix}")
    for secret, steps in ((SECRET, 10), (ROTATED, 20)):
        document = plant(steps, password=secret)
        file.write_text(json.dumps(document) if suffix == ".json" else f"main_config = {document}")
        invoke("run", "--config", file)
    (directory,) = Path("runs").iterdir()
    assert json.loads((directory / "summary.json").read_text())["events"][0]["event"] == "resumed"
    assert leaks() == [file]
