"""What the resource models are built from."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Annotated, Any, NamedTuple

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)
from pydantic.alias_generators import to_camel

GROUP = "evalop.dev"
VERSION = "v1alpha1"
API_VERSION = f"{GROUP}/{VERSION}"
EDITORS_PATTERN = "x-editors-pattern"
"""A schema key for a pattern that only editors use. The API server has a CEL rule, whose message is clearer."""


class Model(BaseModel):
    """Immutable, strict about unknown fields, snake_case in Python and camelCase on the wire."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        serialize_by_alias=True,
        extra="forbid",
        frozen=True,
        # A runner uses few of the models that it imports, and starts once per trial.
        defer_build=True,
    )

    def as_data(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_none=True)

    def as_bytes(self) -> bytes:
        return self.model_dump_json(exclude_none=True).encode()


class Rule(NamedTuple):
    """One rule, in CEL for the API server and in Python for a manifest that is run locally."""

    cel: str
    message: str
    holds: Callable[[Any], object]


def rules(*checks: Rule | tuple[str, str]) -> dict[str, Any]:
    """CEL rules for the API server, each with the message shown when it is broken."""
    return {"x-kubernetes-validations": [{"rule": check[0], "message": check[1]} for check in checks]}


def enforcing(checks: Sequence[Rule]) -> Any:
    def validate(model: Model) -> Model:
        if broken := [check.message for check in checks if not check.holds(model)]:
            raise ValueError("; ".join(broken))
        return model

    return model_validator(mode="after")(validate)


def distinct(key: str) -> AfterValidator:
    """The counterpart of `keyed_by`."""

    def validate(items: list[Model]) -> list[Model]:
        if repeated := [name for name, count in Counter(getattr(each, key) for each in items).items() if count > 1]:
            raise ValueError(f"the {key} {repeated[0]!r} is given twice")
        return items

    return AfterValidator(validate)


def keyed_by(key: str) -> dict[str, Any]:
    """Has the API server refuse two items of a list with the same key."""
    return {"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": [key]}


def text(max_length: int) -> StringConstraints:
    return StringConstraints(min_length=1, max_length=max_length)


def must(wording: str) -> WrapValidator:
    """Says what the pattern before it asks for, where pydantic would show the regular expression."""

    def validate(value: object, handler: ValidatorFunctionWrapHandler) -> object:
        try:
            return handler(value)
        except ValidationError as error:
            if error.errors()[0]["type"] != "string_pattern_mismatch":
                raise
            raise ValueError(f"must {wording}") from None

    return WrapValidator(validate)


Name = Annotated[
    str,
    text(63),
    Field(pattern=r"^[A-Za-z0-9][-A-Za-z0-9_.]*$"),
    must("have only ASCII letters, digits, '-', '_' and '.', and start with a letter or a digit"),
]
ObjectName = Annotated[
    str,
    text(253),
    Field(pattern=r"^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$"),
    must("have only a to z, digits, '-' and '.', and start and end with a letter or a digit"),
]
ImageName = Annotated[str, text(512), Field(pattern=r"^\S+$"), must("have no spaces")]
LabelValue = Annotated[str, text(256)]
LabelValues = Annotated[list[LabelValue], Field(min_length=1, max_length=64)]
RunReference = Annotated[
    str,
    text(300),
    Field(pattern=r"^[a-z0-9][-a-z0-9.]*(@[-0-9a-f]{8,36})?$"),
    must("be a run's name, or NAME@UID with 8 or more characters of the UID"),
]
