"""Reading the JSON file that describes a stored folder and carries its format version."""

from pathlib import Path

from pydantic import BaseModel, ValidationError

from signgloss.model.errors import SignglossError, explain
from signgloss.model.files import read_text


class _Versioned(BaseModel):
    format: int


def read_versioned[Schema: BaseModel](
    path: Path, schema: type[Schema], newest: int, failure: type[SignglossError]
) -> Schema:
    try:
        text = read_text(path, failure)
        # The version comes first: a newer format need not fit our schema.
        version = _Versioned.model_validate_json(text).format
        if version > newest:
            raise failure(
                f"{path} is in format {version} and this release reads up to {newest}; "
                "upgrade signgloss"
            )
        return schema.model_validate_json(text)
    except ValidationError as error:
        raise failure(f"{path} is damaged: {explain(error.errors())}") from None
