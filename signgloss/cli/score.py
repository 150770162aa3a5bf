"""signgloss score"""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated

import typer

from signgloss.cli.console import console
from signgloss.cli.options import ProtocolOption
from signgloss.cli.summary import (
    FramesOption,
    JsonOption,
    ReportOption,
    check_report,
    show_summary,
)
from signgloss.corpus.info import ScoringProtocol
from signgloss.corpus.prepare.elan.sentences import Spaces
from signgloss.errors import listed
from signgloss.evaluation import importance
from signgloss.evaluation.captions import caption_scores
from signgloss.evaluation.elan import TierChoice
from signgloss.evaluation.scored import Scored, score_side
from signgloss.evaluation.sides import Side, read_side
from signgloss.evaluation.summary import Summary, comparison, summarise
from signgloss.evaluation.wer import gloss_key


def score(
    reference: Annotated[
        Path, typer.Argument(help="STM, CTM, a manifest, signgloss results, or ELAN files.")
    ],
    hypothesis: Annotated[Path, typer.Argument(help="Any of the same.")],
    protocol: ProtocolOption = None,
    compare: Annotated[
        Path | None, typer.Option(help="A second hypothesis, to test the difference from.")
    ] = None,
    keywords: Annotated[
        Path | None, typer.Option(help="A file of glosses, for the keyword error rate.")
    ] = None,
    weights: Annotated[
        Path | None, typer.Option(help="A file of GLOSS WEIGHT lines, for the weighted WER.")
    ] = None,
    captions: Annotated[
        bool, typer.Option("--captions", help="Add BLEU, ROUGE-L, CIDEr and METEOR.")
    ] = False,
    gloss_tier: Annotated[
        list[str] | None,
        typer.Option(help="The reference's ELAN tier of glosses. Repeat it for each hand."),
    ] = None,
    sentence_tier: Annotated[
        str | None, typer.Option(help="Its tier of sentences. Default: a file is one sentence.")
    ] = None,
    hypothesis_tier: Annotated[
        list[str] | None, typer.Option(help="The hypothesis's tier. Default: what recognize wrote.")
    ] = None,
    spaces: Annotated[
        Spaces | None, typer.Option(help="In ELAN, is 'THANK YOU' one gloss or two? Default: join.")
    ] = None,
    as_json: JsonOption = False,
    report: ReportOption = None,
    frames: FramesOption = False,
) -> None:
    """Score recognised glosses against a reference, as the official scripts do."""
    check_report(report, [reference, hypothesis, compare, keywords, weights], frames)
    said = read_side(reference, TierChoice(True, gloss_tier or (), sentence_tier, spaces))
    heard = read_side(hypothesis, tiers := TierChoice(False, hypothesis_tier or (), None, spaces))
    for warning in said.warnings:
        _warn(warning)
    protocol = protocol or said.protocol()
    sentences = _scored(said, heard, protocol)
    summary = (heard.system.model_dump() if heard.system else {}) | summarise(sentences, protocol)
    if compare:
        others = _scored(said, read_side(compare, tiers), protocol)
        name = typer.format_filename(compare)
        summary["comparison"] = {"hypothesis": name, **comparison(sentences, others)}
    summary |= _by_importance(sentences, keywords, weights)
    if captions:
        summary["captions"] = caption_scores([sentence.alignment for sentence in sentences])
        if summary["captions"]["METEOR"] is None:
            _warn("METEOR was left out: it needs Java, and there is no java on the PATH")
    show_summary(summary, sentences, as_json, report, f"{hypothesis} against {reference}", frames)


def _scored(reference: Side, hypothesis: Side, protocol: ScoringProtocol) -> list[Scored]:
    sentences = score_side(reference, hypothesis, protocol)
    for warning in hypothesis.warnings:
        _warn(warning)
    for what, names in {
        "are missing and scored as empty": [each.name for each in sentences if each.missing],
        "failed and count as deleted": [each.name for each in sentences if each.failed],
    }.items():
        if names:
            _warn(f"{hypothesis.path}: {len(names)} of {len(sentences)} {what}: {listed(names)}")
    return sentences


def _by_importance(
    sentences: Sequence[Scored], keywords: Path | None, weights: Path | None
) -> Summary:
    alignments = [sentence.alignment for sentence in sentences]
    pairs = [pair for alignment in alignments for pair in alignment]

    def warn_of_strangers(path: Path, glosses: Iterable[str]) -> None:
        seen = {gloss_key(word) for pair in pairs for word in pair if word}
        if strangers := [gloss for gloss in glosses if gloss_key(gloss) not in seen]:
            _warn(f"{path} lists glosses that neither side holds: {listed(strangers)}")

    figures: Summary = {}
    if keywords:
        warn_of_strangers(keywords, wanted := importance.read_keywords(keywords))
        figures["keywords"] = importance.keyword_errors(pairs, wanted)
    if weights:
        warn_of_strangers(weights, weighed := importance.read_weights(weights))
        figures["weighted_wer"] = round(importance.weighted_wer(alignments, weighed), 2)
    return figures


def _warn(message: str) -> None:
    console.print(f"warning: {message}")
