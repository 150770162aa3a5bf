"""Reading the JSON file that describes a stored folder and carries its format version."""

from pathlib import Path

from pydantic import BaseModel, ValidationError

from signgloss.model.errors import SignglossError, explain


class _Versioned(BaseModel):
    format: int


def read_versioned[Schema: BaseModel](
    path: Path, schema: type[Schema], newest: int, failure: type[SignglossError]
) -> Schema:
    try:
        text = path.read_text(encoding="utf-8-sig")
        # The version comes first: a newer format need not fit our schema.
        version = _Versioned.model_validate_json(text).format
        if version > newest:
            raise failure(
                f"{path} is in format {version} and this release reads up to {newest}; "
                "upgrade signgloss"
            )
        return schema.model_validate_json(text)
    except OSError as error:
        raise failure(f"{path} cannot be read: {error.strerror}") from None
    except UnicodeDecodeError:
        raise failure(f"{path} is damaged: it is not UTF-8 text") from None
    except ValidationError as error:
        raise failure(f"{path} is damaged: {explain(error.errors())}") from None
