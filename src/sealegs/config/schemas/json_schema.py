"""JSON Schemas of the documents, from which an editor completes and checks them.

A schema takes whatever a document may say, so that an editor never marks a good one as wrong.
"""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic.json_schema import models_json_schema

from sealegs.config.registry import BACKENDS, METHODS, PROVIDERS, REWARD_COMPONENTS, Registry
from sealegs.config.schemas.experiment import ExperimentConfig
from sealegs.config.schemas.generators import SEED
from sealegs.config.schemas.reward import RewardSpec
from sealegs.config.schemas.schedule import ScheduleConfig
from sealegs.config.schemas.sweep import SweepConfig
from sealegs.config.settings import Settings

Kind = Literal["experiment", "sweep", "schedule", "reward"]
Schema = dict[str, Any]

_MODELS: dict[Kind, type[Settings]] = {
    "experiment": ExperimentConfig,
    "sweep": SweepConfig,
    "schedule": ScheduleConfig,
    "reward": RewardSpec,
}
_TEXT, _LIST, _NOTHING = {"type": "string"}, {"type": "array"}, {"type": "null"}
_SHORTHANDS: dict[str, Schema] = {
    "AxisSource": {"type": ["number", "string", "boolean"]},
    "CsvConfig": _TEXT,
    "LogUniform": _LIST,
    "Uniform": _LIST,
    "VariantConfig": _TEXT,
}
"""What a document may write in place of a model's mapping."""


def json_schema(kind: Kind = "experiment") -> Schema:
    """The schema of one kind of document, with the params of everything that is registered."""
    registries = (BACKENDS, METHODS, PROVIDERS, REWARD_COMPONENTS)
    entries = (entry for registry in registries for entry in registry.entries().values())
    models = [*_MODELS.values(), *filter(None, (entry.settings_model() for entry in entries))]
    found, whole = models_json_schema([(model, "validation") for model in dict.fromkeys(models)])
    references = {model: reference for (model, _), reference in found.items()}
    definitions: dict[str, Schema] = whole["$defs"]

    def of(model: type[Settings]) -> Schema:
        return definitions[references[model]["$ref"].rpartition("/")[2]]

    for model in models:
        for name in model.file_fields:
            _also(of(model)["properties"], name, _TEXT)
    _link(definitions["AlgorithmConfig"], "name", BACKENDS, references)
    _link(definitions["RegimeConfig"], "provider", PROVIDERS, references)
    component = of(RewardSpec)["properties"]["components"]["items"]["$ref"].rpartition("/")[2]
    _link(definitions[component], "type", REWARD_COMPONENTS, references)
    _also(definitions["EnvConfig"]["properties"]["wrappers"], "items", _TEXT)
    _also(definitions["VariantConfig"]["properties"]["wrappers"]["anyOf"][0], "items", _TEXT)
    _also(of(ExperimentConfig)["properties"]["hooks"], "items", _TEXT)
    _also(definitions["CsvConfig"]["properties"], "axes", _LIST)
    del definitions["EnvConfig"]["required"]
    definitions["EnvConfig"]["anyOf"] = [{"required": [key]} for key in ("id", "variants")]
    definitions["RewardConfig"]["properties"]["spec"]["anyOf"] = [_TEXT, references[RewardSpec]]
    for name in ExperimentConfig.model_fields.keys() - of(ExperimentConfig)["required"]:
        _also(of(ExperimentConfig)["properties"], name, _NOTHING)
    methods = {name: x.settings_model() for name, x in METHODS.entries().items()}
    method = _method({name: of(model) if model else None for name, model in methods.items()})
    for entry in BACKENDS.entries().values():
        if entry.is_built_in and (backend := entry.settings_model()):
            of(backend)["properties"].get("methods", {})["items"] = method
    for definition in definitions.values():
        for name, field in definition.get("properties", {}).items():
            if field.get("additionalProperties") is True:  # a bare `params:` is an empty mapping
                _also(definition["properties"], name, _NOTHING)
    if kind == "sweep":
        _describe_cells(of(SweepConfig), definitions, references[ExperimentConfig])
    for name, shorthand in _SHORTHANDS.items():
        _also(definitions, name, shorthand)
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return {**dialect, **of(_MODELS[kind]), "title": f"Sealegs {kind}", "$defs": definitions}


def _also(holder: Schema, key: str, other: Schema) -> None:
    """Let `holder[key]` match `other` too."""
    notes = {name: x for name, x in holder[key].items() if name in ("description", "default")}
    holder[key] = {**notes, "anyOf": [holder[key], other]}


def _link(section: Schema, key: str, registry: Registry, references: Mapping[Any, Schema]) -> None:
    """Offer the registered names for `key`, and let the one that is chosen decide `params`.

    Any other name is let through, because it may be a plugin's.
    """
    section["properties"][key]["examples"] = sorted(registry.entries())
    section["allOf"] = [
        {
            "if": {"properties": {key: {"const": name}}, "required": [key]},
            "then": {"properties": {"params": {"anyOf": [references[model], _NOTHING]}}},
        }
        for name, entry in registry.entries().items()
        if (model := entry.settings_model())
    ]


def _method(settings: Mapping[str, Schema | None]) -> Schema:
    """A method is its name, or its name beside its settings."""
    name = {**_TEXT, "examples": sorted(settings)}
    cases = [
        {
            "if": {"properties": {"name": {"const": key}}},
            "then": {
                "properties": own["properties"],
                "propertyNames": {"enum": ["name", *own["properties"]]},
            },
        }
        for key, own in settings.items()
        if own
    ]
    mapping = {"type": "object", "properties": {"name": name}, "required": ["name"], "allOf": cases}
    return {"anyOf": [name, mapping]}


def _describe_cells(sweep: Schema, definitions: dict[str, Schema], experiment: Schema) -> None:
    """In a sweep every experiment is a part of one, and any number may be the seed."""
    for definition in definitions.values():
        if definition is not sweep:
            for rule in ("required", "anyOf"):
                definition.pop(rule, None)
            for name in definition.get("properties", ()):
                _also(definition["properties"], name, {"enum": [SEED, None]})
    part, fields = {"anyOf": [experiment, _NOTHING]}, sweep["properties"]
    fields["base"] = {"description": fields["base"]["description"], **part}
    for name in ("families", "tasks"):
        fields[name]["additionalProperties"] = part
        _also(fields, name, _NOTHING)
    _also(fields, "tasks", _LIST)
