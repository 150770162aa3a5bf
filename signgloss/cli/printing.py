"""A result as text for a person."""

from signgloss.results import Ranked, Result


def as_text(name: str, result: Result) -> str:
    if len(result.segments) < 2:
        return "".join(f"{line}\n" for line in _ranked(name, result))
    doubt = f" ({result.doubt})" if result.doubt else ""
    lines = [f"{name}: {len(result.segments)} segments in {result.duration:.1f} s{doubt}"]
    for segment in result.segments:
        heading = f"{segment.start:.2f} to {segment.end:.2f} s"
        lines += [f"  {line}" for line in _ranked(heading, segment)]
    return "".join(f"{line}\n" for line in lines)


def _ranked(heading: str, ranked: Ranked) -> list[str]:
    doubt = f" ({ranked.doubt})" if ranked.doubt else ""
    best, *others = ranked.candidates
    lines = [f"{heading}: {best.text or 'no signing found'}{doubt}"]
    lines += [
        f"  {g.start:6.2f} {g.end:6.2f} s  {g.confidence:4.0%}  {g.gloss}" for g in best.glosses
    ]
    if others:
        lines.append("  candidates:")
        lines += [f"  {c.confidence:6.1%}  {c.text or '(no signing)'}" for c in ranked.candidates]
    return lines
