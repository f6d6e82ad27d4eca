"""What the resource models are built from."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, StringConstraints
from pydantic.alias_generators import to_camel

GROUP = "evalop.dev"
VERSION = "v1alpha1"
API_VERSION = f"{GROUP}/{VERSION}"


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


def rules(*checks: tuple[str, str]) -> dict[str, Any]:
    """CEL rules for the API server, each with the message shown when it is broken."""
    return {"x-kubernetes-validations": [{"rule": rule, "message": message} for rule, message in checks]}


def keyed_by(key: str) -> dict[str, Any]:
    """Has the API server refuse two items of a list with the same key."""
    return {"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": [key]}


def text(max_length: int) -> StringConstraints:
    return StringConstraints(min_length=1, max_length=max_length)


Name = Annotated[str, text(63), Field(pattern=r"^[A-Za-z0-9][-A-Za-z0-9_.]*$")]
ObjectName = Annotated[str, text(253), Field(pattern=r"^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$")]
ImageName = Annotated[str, text(512), Field(pattern=r"^\S+$")]
LabelValue = Annotated[str, text(256)]
