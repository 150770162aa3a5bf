"""One self-contained HTML page about a scored set."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from signgloss.evaluation.scored import Scored
from signgloss.evaluation.summary import Summary, counts_of, facts, signer_counts
from signgloss.evaluation.wer import Pair
from signgloss.files import write_atomically

_WORST_SENTENCES = 25
_COMMONEST_ERRORS = 10


def write_report(path: Path, title: str, summary: Summary, sentences: Sequence[Scored]) -> None:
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
        worst=wrong[:_WORST_SENTENCES],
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
