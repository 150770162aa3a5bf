"""Everything but the video that decides a result. Results of two systems are never mixed."""

import hashlib
from typing import Any

from signgloss.client.http import Client
from signgloss.model.recognizer import Recognizer
from signgloss.options import LISTS, Excerpt, Options
from signgloss.results import Frozen, ModelId, ModelInfo


def model_of(recognizer: Recognizer | Client) -> ModelInfo:
    return recognizer.served() if isinstance(recognizer, Client) else recognizer.info


class System(Frozen):
    model: ModelId
    precision: str
    decoding: dict[str, Any]
    """Keyword arguments of `recognize`, with the model's defaults filled in and lists hashed."""

    @classmethod
    def of(cls, recognizer: Recognizer | Client, options: Options) -> System:
        info = model_of(recognizer)
        decoding = _decoding(options) | {
            "beam_width": max(options.beam_width, options.top_k),
            "alpha": float(info.alpha if options.alpha is None else options.alpha),
            "beta": float(info.beta if options.beta is None else options.beta),
            "find_signer": options.find_signer if info.finds_signer else None,
        }
        return cls(
            model=ModelId(name=info.name, version=info.version),
            precision=info.precision,
            decoding={name: value for name, value in decoding.items() if value is not None},
        )

    def with_excerpt(self, excerpt: Excerpt) -> System:
        """For a result that is known by its whole video, where a crop is one more option."""
        given = {name: getattr(excerpt, name) for name in Excerpt.model_fields}
        words = {name: str(value) for name, value in given.items() if value}
        return self.model_copy(update={"decoding": self.decoding | words})

    def changes(self, later: System) -> str:
        """What differs, in words. A model that was only renamed is the same."""
        # An option that came after a file was saved counts as at what was done without it.
        usual = _decoding(Options(find_signer=False))
        before, after = (
            {"version": system.model.version, "precision": system.precision}
            | usual
            | system.decoding
            for system in (self, later)
        )
        return ", ".join(
            f"{name} was {before.get(name)} and is now {after.get(name)}"
            for name in before | after
            if before.get(name) != after.get(name)
        )


def _decoding(options: Options) -> dict[str, Any]:
    """As JSON has them, so that they equal those read from a file."""
    decoding = options.model_dump(mode="json", exclude=set(Excerpt.model_fields))
    return decoding | {name: _hashed(items) for name in LISTS if (items := decoding[name])}


def _hashed(items: list[str]) -> str:
    """A list can take megabytes, and is saved with every result."""
    return f"a list of {len(items)} ({hashlib.sha256(ascii(items).encode()).hexdigest()[:12]})"
