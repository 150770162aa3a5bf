"""NIST's CTM, a gloss a line."""

import re

from signgloss.evaluation.formats.timeline import UNWRITABLE, provenance, sentences
from signgloss.results import Result


def ctm_id(name: str) -> str:
    """White space would end the id, and a semicolon at its start could make the line a comment."""
    return re.sub(rf"^[;\ufeff]|[\s{UNWRITABLE}]+", "_", name) or "_"


def as_ctm(result: Result, name: str) -> str:
    name = ctm_id(name)
    lines = [f";; {name}: {provenance(result)}"]
    for signs, _, doubt in sentences(result):
        if doubt:
            lines.append(f";; {signs[0].start / 1000:.3f} to {signs[-1].end / 1000:.3f}: {doubt}")
        lines += [
            f"{name} 1 {start / 1000:.3f} {(end - start) / 1000:.3f} {gloss} {confidence:.4f}"
            for start, end, gloss, confidence in signs
        ]
    return "".join(f"{line}\n" for line in lines)
