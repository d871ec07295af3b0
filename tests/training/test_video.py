import json
from pathlib import Path

import imageio_ffmpeg
import numpy as np
import pytest
from experiments import SMALL_PPO, experiment, regime, train
from PIL import Image, ImageSequence
from worlds import Gauge

import sealegs
from sealegs.errors import InputError
from sealegs.training.video import write_video

pytestmark = pytest.mark.filterwarnings("ignore:os.fork")  # the reader of the MP4 files does
REGIMES = [regime("dim", 64, level=50), regime("bright: 100%", level=200)]


class Lamp(Gauge):
    """Shows its level in red and its age in green. It takes no `render_mode`."""

    def render(self):
        return np.full((15, 21, 3), (self.level, 40 * self._age, 0), np.uint8)


@pytest.fixture
def lamp(monkeypatch):
    monkeypatch.setattr("worlds.Lamp", Lamp, raising=False)
    monkeypatch.setattr(Lamp, "__module__", "worlds")
    document = experiment("worlds:Lamp", {"length": 3}, regimes=REGIMES)
    train(document, "out")
    return document


def colours(path):
    """Of each frame, under its caption."""
    if path.endswith(".gif"):
        frames = [np.array(x.convert("RGB")) for x in ImageSequence.Iterator(Image.open(path))]
    else:
        reader = imageio_ffmpeg.read_frames(path)
        width, height = next(reader)["size"]
        frames = [np.frombuffer(x, np.uint8).reshape(height, width, 3) for x in reader]
    assert frames[0][:28].max() > 200
    return np.array([frame[100, 100, :2] for frame in frames])


@pytest.mark.parametrize("name", ["film.gif", "a dir/-film.mp4"])
def test_a_run_is_filmed_in_each_regime_from_its_reset_to_its_end(lamp, name):
    clips = write_video("out/run", name, allow=["worlds"])
    assert clips == [("dim", 3, 150), ("bright: 100%", 3, 600)]
    expected = [(level, 40 * age) for level in (50, 200) for age in range(4)]
    np.testing.assert_allclose(colours(name), expected, atol=5)
    assert not [*Path(name).parent.glob(".*")]


def test_a_bundle_is_filmed_under_a_document(lamp):
    sealegs.export_bundle("out/run", "bundle")
    options = {"regimes": ["bright: 100%"], "episodes": 2, "max_steps": 2}
    write_video("bundle", "film.gif", config=lamp, **options)
    assert colours("film.gif").tolist() == [[200, 0], [200, 40], [200, 80]] * 2


def test_the_command_films_cartpole_as_the_evaluation_scored_it(sealegs_command):
    regimes = [regime("short", 64), regime("long", length=1.0)]
    wrapped = {"id": "CartPole-v1", "wrappers": ["NormalizeObservation"]}
    document = experiment(wrapped, None, SMALL_PPO, regimes=regimes, evaluation={"episodes": 1})
    scores = train(document, "out").evaluations[-2:]["regime_id", "score"].rows()
    done = sealegs_command("video", "out/run", "--output", "film.mp4")
    assert done.returncode == 0, done.stderr
    lines = [f"{name}: {score:.0f} steps, return {score:.0f}" for name, score in scores]
    assert done.stdout.splitlines() == [*lines, "Video: film.mp4"]
    assert len(colours("film.mp4")) == sum(score + 1 for _, score in scores)


@pytest.mark.parametrize(
    ("env", "message"),
    [
        ("worlds:Gauge", r"worlds:Gauge cannot render: its render\(\) raised NotImplementedError"),
        ("sealegs/Outbound-v0", "sealegs/Outbound-v0 cannot render"),
        ("gymnax/CartPole-v1", "cannot render.*--set env.id=CartPole-v1"),
    ],
)
def test_an_environment_that_cannot_render_is_named_and_no_file_is_left(env, message):
    train(experiment(env, steps=64), "out")
    with pytest.raises(InputError, match=message):
        write_video("out/run", "film.gif", allow=["worlds"])
    assert [x.name for x in Path().iterdir()] == ["out"]


def test_bad_input_is_refused_and_nothing_is_lost(lamp):
    Path("mine.gif").write_text("mine")
    for output, options, message in [
        ("mine.gif", {}, "exists.*--overwrite"),
        ("film.avi", {}, "ends in .gif or .mp4"),
        ("film.gif", {"allow": []}, "it would run 'worlds:Lamp'.*--allow"),
        ("film.gif", {"regimes": ["dm"]}, "Did you mean 'dim'"),
        ("mine.gif", {"overwrite": True, "regimes": ["dm"]}, "no regime is called"),
    ]:
        with pytest.raises(InputError, match=message):
            write_video("out/run", output, **{"allow": ["worlds"]} | options)
    assert Path("mine.gif").read_text() == "mine"
    assert json.loads(Path("out/run/summary.json").read_text())["status"] == "finished"
