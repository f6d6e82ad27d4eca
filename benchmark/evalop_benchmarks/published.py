"""The base class for models of other projects' file formats."""

from typing import Any

from pydantic import BaseModel, ConfigDict, model_validator


class Published(BaseModel):
    """Another project's format: unknown fields are passed over, and null means absent."""

    model_config = ConfigDict(extra="ignore", frozen=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, data: Any) -> Any:
        return {key: value for key, value in data.items() if value is not None} if isinstance(data, dict) else data
