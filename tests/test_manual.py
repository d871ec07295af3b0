"""The manual covers every setting and name, its links lead somewhere, and its examples run."""

import importlib
import pkgutil
import re
import shlex
from pathlib import Path

import pytest

import sealegs
from sealegs.config import registry
from sealegs.config.settings import Settings

ROOT = Path(__file__).parent.parent
PAGES = {page: page.read_text() for page in [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]}
MANUAL = "\n".join(PAGES.values())


def models(base=Settings):
    for model in base.__subclasses__():
        if model.__module__.startswith("sealegs."):
            yield model
        yield from models(model)


def test_every_setting_has_a_row():
    for module in pkgutil.walk_packages(sealegs.__path__, "sealegs."):
        if re.search(r"settings|\.(config|rewards|regimes|methods|entry)\.", module.name):
            importlib.import_module(module.name)
    first_cells = re.findall(r"^\| ([^|]*)\|", MANUAL, re.MULTILINE)
    rows = {x.split(".")[-1] for cell in first_cells for x in re.findall(r"`([\w.]+)`", cell)}
    fields = {f"{x.__name__}.{name}" for x in models() for name in x.model_fields}
    assert {"RolloutConfig.auto_reset", "PPOSettings.gamma", "SweepConfig.seeds"} < fields
    assert sorted(field for field in fields if field.split(".")[1] not in rows) == []


def test_every_registered_name_is_mentioned():
    registries = [x for x in vars(registry).values() if isinstance(x, registry.Registry)]
    names = [name for x in registries for name, entry in x.entries().items() if entry.is_built_in]
    assert "ppo" in names
    assert [name for name in names if f"`{name}`" not in MANUAL] == []


def anchors(page):
    headings = re.findall(r"^#+ (.*)", PAGES[page], re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", PAGES[page], flags=re.DOTALL)
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose):
        name, _, anchor = link.partition("#")
        target = (page.parent / name).resolve() if name else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def blocks(name):
    return re.findall(r"^```(\w*)\n(.*?)^```", PAGES[ROOT / name], re.MULTILINE | re.DOTALL)


def test_the_tutorial_runs_as_written(sealegs_command):
    printed = ""
    for language, text in blocks("docs/tutorial.md"):
        if language == "yaml":
            Path(text.partition("\n")[0].removeprefix("# ")).write_text(text)
        elif language == "sh":
            for line in text.splitlines():
                done = sealegs_command(*shlex.split(line)[1:])
                assert done.returncode == 0, done.stderr
                printed += done.stdout
    assert all(word in printed for word in ("calm_again", "Forgetting", "ppo_lcm"))
    assert Path("runs/comparison/report.html").is_file()
    assert Path("policy").is_dir()


def test_the_page_on_resuming_runs_as_written():
    (source,) = [text for language, text in blocks("docs/resuming.md") if language == "python"]
    for attempt in range(2):
        exec(source, names := {})
        assert (names["result"].steps, names["trainer"].resumed) == (1024, attempt == 1)
