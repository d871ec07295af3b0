"""The base of every settings model: closed, frozen, and with errors that say what to change."""

from collections.abc import Iterator, Mapping
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self, get_args, get_origin

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PrivateAttr,
    ValidationError,
    field_validator,
    model_validator,
)

from sealegs.config.documents import Document, read_document
from sealegs.config.parsing.source import SettingErrors, Source, problems_in
from sealegs.config.values.credentials import remember_credentials
from sealegs.config.values.frozen import freeze, is_mapping, thaw
from sealegs.errors import KeyPath, SettingError, suggest
from sealegs.phrases import shortened

if TYPE_CHECKING:
    from pydantic_core import ErrorDetails


def _not_a_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"expected a number, got {str(value).lower()}")
    return value


_NUMBER = BeforeValidator(_not_a_boolean)

Count = Annotated[int, Field(gt=0), _NUMBER]
Natural = Annotated[int, Field(ge=0), _NUMBER]
Real = Annotated[float, Field(allow_inf_nan=False), _NUMBER]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False), _NUMBER]
NonNegative = Annotated[float, Field(ge=0, allow_inf_nan=False), _NUMBER]
Share = Annotated[float, Field(ge=0, le=1), _NUMBER]
Decay = Annotated[Share, Field(lt=1)]
Label = Annotated[str, Field(min_length=1)]
PathText = Annotated[Label, BeforeValidator(lambda v: str(v) if isinstance(v, PurePath) else v)]
FreeForm = Annotated[dict[str, Any], BeforeValidator(lambda value: {} if value is None else value)]


class Settings(BaseModel):
    """A group of settings. A field's docstring is its description in schemas and the manual."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        validate_default=True,
        use_attribute_docstrings=True,
        defer_build=True,
    )

    file_fields: ClassVar[tuple[str, ...]] = ()
    """Fields that may name a file, which compiling replaces with its contents."""
    refused_keys: ClassVar[tuple[str, ...]] = ()
    """Keys that are an error although the model is open to others."""

    @model_validator(mode="before")
    @classmethod
    def _name_unknown_keys(cls, data: Any) -> Any:
        if isinstance(data, Mapping):
            if cls.model_config["extra"] == "forbid":
                known = cls.model_fields
                unknown = [key for key in data if key not in known]
            else:
                unknown = [key for key in cls.refused_keys if key in data]
            if unknown:
                raise SettingErrors(
                    [SettingError((key,), cls.explain_unknown(key)) for key in unknown]
                )
        return data

    @field_validator("*")
    @classmethod
    def _freeze(cls, value: Any) -> Any:
        return freeze(value)

    @classmethod
    def explain_unknown(cls, key: str) -> str:
        return f"unknown key. {suggest(key, cls.model_fields)}"

    @classmethod
    def refuse_unknown_keys(cls, data: Any) -> None:
        """Check the keys alone, at any depth, of data whose values are not final yet."""
        if problems := list(_unknown_keys(cls, data, ())):
            raise SettingErrors(problems)

    @classmethod
    def parse(cls, data: Any, source: Source | None = None) -> Self:
        """Validate `data`, raising `SettingErrors` with paths that start inside it."""
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            details = error.errors(include_url=False)
        remember_credentials(data)
        # A label such as `no` or `2024` was read as a boolean or a number: take it as typed.
        labels = {
            detail["loc"]: text
            for detail in details
            if detail["type"] == "string_type" and (text := _as_typed(detail, source or Source()))
        }
        if not labels:
            raise SettingErrors([problem for detail in details for problem in _explain(detail)])
        retyped = Document(thaw(data))
        for path, text in labels.items():
            retyped.put(path, Document(text))
        return cls.parse(retyped.data, source)

    @classmethod
    def default_config(cls) -> dict[str, Any]:
        """Every setting that has a default, with that default."""
        return {
            name: _plain(field.get_default(call_default_factory=True))
            for name, field in cls.model_fields.items()
            if not field.is_required()
        }

    def to_dict(self) -> dict[str, Any]:
        """A plain, mutable copy, with every default filled in.

        A setting that is newer than stored runs has an `exclude_if` for the value that they had
        in effect. Leaving that out keeps them the same experiments, in the same directories.
        """
        fields = type(self).model_fields
        return {
            name: _plain(value)
            for name, value in self
            if name not in fields or not ((unless := fields[name].exclude_if) and unless(value))
        }


class DocumentModel(Settings):
    """Settings that make up a file of their own."""

    _source: Source = PrivateAttr(default_factory=Source)

    @property
    def source(self) -> Source:
        """Where each setting was written."""
        return self._source

    @classmethod
    def from_document(cls, document: Document) -> Self:
        with document.source.locating():
            model = cls.parse(document.data, document.source)
        model._source = document.source
        return model

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        """Validate a mapping. Relative input paths are found in the working directory."""
        return cls.from_document(Document(thaw(data)))

    @classmethod
    def from_yaml_file(cls, path: str | Path) -> Self:
        """Read and validate a YAML, JSON or Python file."""
        return cls.from_document(read_document(path))

    def to_document(self) -> Document:
        """A mutable copy that still knows where each setting was written."""
        return Document(self.to_dict(), self._source.copy())


def _unknown_keys(kind: Any, data: Any, path: KeyPath) -> Iterator[SettingError]:
    origin, members = get_origin(kind), get_args(kind)
    if origin in (list, dict):
        if isinstance(data, list | tuple if origin is list else Mapping):
            for key, item in data.items() if isinstance(data, Mapping) else enumerate(data):
                yield from _unknown_keys(members[-1], item, (*path, key))
    elif origin is not None:  # a union, or an annotated type
        for member in members:
            yield from _unknown_keys(member, data, path)
    elif isinstance(kind, type) and issubclass(kind, Settings) and isinstance(data, Mapping):
        fields = kind.model_fields
        for key, item in data.items():
            if key not in fields:
                if kind.model_config["extra"] == "forbid" or key in kind.refused_keys:
                    yield SettingError((*path, key), kind.explain_unknown(key))
            elif not isinstance(item, str | int | float | None):
                yield from _unknown_keys(fields[key].annotation, item, (*path, key))


def _plain(value: Any) -> Any:
    if isinstance(value, Settings):
        return value.to_dict()
    if is_mapping(value):
        return {key: _plain(item) for key, item in value.items()}
    return list(map(_plain, value)) if isinstance(value, list) else thaw(value)


def _as_typed(detail: "ErrorDetails", source: Source) -> str | None:
    value = detail["input"]
    if not isinstance(value, int | float) or not _is_data_path(detail["loc"]):
        return None
    return source.spelling(detail["loc"]) or (str(value) if type(value) is int else None)


def _is_data_path(path: KeyPath) -> bool:
    """Pydantic adds a step to the path for a mapping's key, and for each member of a union."""
    return not any(step == "str" or "[" in str(step) for step in path)


def _explain(detail: "ErrorDetails") -> list[SettingError]:
    path, value = detail["loc"], detail["input"]
    cause = detail.get("ctx", {}).get("error")
    if isinstance(cause, SettingError | SettingErrors):
        return problems_in(cause, path)
    if cause is not None:
        return [SettingError(path, str(cause))]
    if detail["type"] == "missing":
        return [SettingError(path, "is required, and has no default")]
    shown = "nothing" if value is None else shortened(repr(value))
    if detail["type"] in ("model_type", "dict_type"):
        return [SettingError(path, f"expected a mapping of `key: value` lines, got {shown}")]
    wanted = detail["msg"].removeprefix("Input ").partition(", ")[0]
    if detail["type"] == "literal_error":
        wanted = f"should be {detail['ctx']['expected']}"
    return [SettingError(path, f"{wanted[0].lower()}{wanted[1:]}, got {shown}")]
