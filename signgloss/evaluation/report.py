"""One self-contained HTML page about a scored set."""

import base64
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from signgloss.errors import OptionError, VideoError
from signgloss.evaluation.scored import Scored
from signgloss.evaluation.summary import Summary, counts_of, facts, signer_counts
from signgloss.evaluation.wer import Pair
from signgloss.files import write_atomically
from signgloss.formats.utterance import Utterance
from signgloss.options import Excerpt
from signgloss.video.stills import spread_over
from signgloss.video.stream import as_file

_WORST_SENTENCES = 25
_COMMONEST_ERRORS = 10
_FRAMES = 8


class Recall(NamedTuple):
    gloss: str
    found: int
    signed: int


def write_report(
    path: Path, title: str, summary: Summary, sentences: Sequence[Scored], *, frames: bool = False
) -> None:
    """With `frames`, the page holds pictures of the people in the worst sentences."""
    # Imported here so that a plain score starts sooner.
    from jinja2 import Environment, PackageLoader, StrictUndefined

    wrong = [sentence for sentence in sentences if sentence.counts.errors or sentence.failed]
    wrong.sort(key=lambda sentence: (-sentence.counts.errors, -sentence.counts.wer))
    signers = signer_counts(summary)
    templates = Environment(
        loader=PackageLoader("signgloss.evaluation", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    page = templates.get_template("report.html").render(
        title=title,
        counts=counts_of(summary),
        facts=facts(summary),
        signers=signers,
        full_bar=max([1, *(counts.wer for counts in signers.values())]),
        commonest=_commonest(sentences),
        recalls=_recalls(sentences),
        worst=[(s, _frames(s.reference) if frames else []) for s in wrong[:_WORST_SENTENCES]],
        wrong=len(wrong),
    )
    write_atomically(path.resolve(), page.encode(errors="replace"))


def _commonest(sentences: Sequence[Scored]) -> dict[str, list[tuple[Pair, int]]]:
    """A clip that failed says nothing about what the model confuses."""
    errors = Counter(pair for each in sentences if not each.failed for pair in each.alignment)
    return {
        kind: [each for each in errors.most_common() if each[0].kind == kind][:_COMMONEST_ERRORS]
        for kind in ("substitution", "deletion", "insertion")
    }


def _recalls(sentences: Sequence[Scored]) -> list[Recall]:
    """Of each gloss in the references, the most often missed first."""
    pairs = [pair for each in sentences if not each.failed for pair in each.alignment]
    signed = Counter(pair.reference for pair in pairs if pair.reference)
    found = Counter(pair.reference for pair in pairs if pair.correct)
    recalls = [Recall(gloss, found[gloss], times) for gloss, times in signed.items()]
    return sorted(recalls, key=lambda each: (each.found - each.signed, each.signed, each.gloss))


def _frames(sentence: Utterance) -> list[tuple[float, str]] | str:
    """Each one's time and JPEG in base 64, or why there are none."""
    if not sentence.video:
        return "the reference does not name its video"
    try:
        stills = spread_over(
            sentence.folder / sentence.video, sentence.excerpt or Excerpt(), _FRAMES
        )
    except (VideoError, OptionError) as error:
        return str(error)
    return [(time, base64.b64encode(as_file(picture)).decode()) for time, picture in stills]
