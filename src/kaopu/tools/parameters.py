"""A tool's parameters: the schema that a model sees, and the validation of what it sends."""

from __future__ import annotations

import inspect
import typing
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from types import SimpleNamespace
from typing import Annotated, Any, Protocol

import docstring_parser
from pydantic import ConfigDict, Field, PydanticUserError, ValidationError, create_model
from pydantic.json_schema import GenerateJsonSchema

from kaopu.core.errors import ConfigError, InputError
from kaopu.core.values import clean, dumps
from kaopu.tools.function import is_context

BASE64 = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")  # as `dumps` writes them


class Parameters(Protocol):
    @property
    def schema(self) -> Mapping[str, Any]: ...

    def validate(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """JSON arguments as Python values, with defaults. Raises `InputError`, worded for correcting them."""


class Untitled(GenerateJsonSchema):
    """A title that repeats a field's name only costs tokens."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


class Signature:
    """Parameters read from type hints and a docstring."""

    def __init__(self, fn: Callable[..., Any], hidden: Collection[str], scope: Mapping[str, Any]) -> None:
        doc = docstring_parser.parse(inspect.getdoc(fn) or "")
        self.description = "\n\n".join(filter(None, (doc.short_description, doc.long_description)))
        self._fn, self._scope = fn, scope
        described = {entry.arg_name: entry.description for entry in doc.params}
        fields: dict[str, Any] = {}
        self._names: list[str] = []
        for name, parameter in inspect.signature(fn).parameters.items():
            if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
                raise ConfigError(f"A tool takes named parameters only, and {fn!r} has {parameter}.")
            if name == "self":
                raise ConfigError(f"Make the tool from a bound method: tool(instance.{fn.__name__}).")
            if name in hidden or is_context(parameter):
                continue
            # Under an alias, a parameter may have a name that a pydantic model keeps for itself.
            about: dict[str, Any] = {"description": described[name]} if described.get(name) else {}
            hint: Any = Annotated[self._hint(parameter.annotation), Field(alias=name, **about)]
            fields[f"p{len(fields)}"] = (
                hint,
                ... if parameter.default is parameter.empty else parameter.default,
            )
            self._names.append(name)
        try:
            config = BASE64 | ConfigDict(extra="forbid", allow_inf_nan=False)
            self._model = create_model("Arguments", __config__=config, **fields)
            self.schema = self._model.model_json_schema(schema_generator=Untitled)
        except PydanticUserError as error:
            raise ConfigError(
                f"A model cannot fill the parameters of {fn!r}. Use JSON types, dataclasses or pydantic "
                f"models, and reach anything else through ctx.deps. ({error.message})"
            ) from error
        del self.schema["title"]

    def validate(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        try:
            valid = self._model.model_validate_json(dumps(arguments))
        except ValidationError as error:
            raise InputError(explain(error)) from None
        if unknown := arguments.keys() - self._names:
            raise InputError(f"unknown arguments: {', '.join(sorted(unknown))}")
        return dict(zip(self._names, vars(valid).values(), strict=True))

    def salvage(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """Each value that is valid by itself, and the default of each that is left out and has one."""
        values = {}
        for name, field in zip(self._names, self._model.model_fields.values(), strict=True):
            alone: dict[str, Any] = {"value": (field.annotation, field)}
            with suppress(Exception):
                model = create_model("Argument", __config__=BASE64, **alone)
                values[name] = vars(model.model_validate_json(dumps(arguments)))["value"]
        return values

    @property
    def returns(self) -> Any:
        return self._hint(inspect.signature(self._fn).return_annotation)

    def _hint(self, annotation: Any) -> Any:
        if annotation is inspect.Parameter.empty:
            return Any
        holder = SimpleNamespace(__annotations__={"hint": annotation})
        names = getattr(inspect.unwrap(self._fn), "__globals__", {})
        try:
            return typing.get_type_hints(holder, names, self._scope, include_extras=True)["hint"]
        except NameError as error:
            raise ConfigError(f"A type hint of {self._fn!r} cannot be resolved: {error}.") from error


class Schema:
    """Parameters given as a JSON Schema."""

    def __init__(self, schema: Mapping[str, Any]) -> None:
        from jsonschema import SchemaError, validators
        from referencing import Registry

        kind = validators.validator_for(schema)
        try:
            kind.check_schema(dict(schema))
        except SchemaError as error:
            raise ConfigError(f"Not a valid JSON Schema: {error.message}") from error
        self.schema = schema
        self._validator = kind(schema, registry=Registry())  # an empty registry fetches no remote $ref

    def validate(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        errors = [
            f"{error.json_path}: {error.message}"[:200] for error in self._validator.iter_errors(arguments)
        ]
        if errors:
            raise InputError(clean("; ".join(errors[:10])))
        return dict(arguments)


def explain(error: ValidationError) -> str:
    problems = error.errors(include_url=False, include_input=False)[:10]
    return clean("; ".join(f"{'.'.join(map(str, p['loc'])) or 'value'}: {p['msg']}"[:200] for p in problems))
