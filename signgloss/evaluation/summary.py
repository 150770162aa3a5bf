"""The figures of a scored set, as `--json` prints them and in words. Rates are per cent."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import fields
from typing import Any

import numpy as np

from signgloss.corpus.info import ScoringProtocol
from signgloss.evaluation.scored import Scored
from signgloss.evaluation.statistics import compare, wer_interval
from signgloss.evaluation.wer import Counts

Summary = dict[str, Any]
# Resampling a handful of sentences understates how much they vary.
_FEW_SENTENCES = 20


def total(sentences: Sequence[Scored]) -> Counts:
    return sum((sentence.counts for sentence in sentences), Counts())


def summarise(sentences: Sequence[Scored], protocol: ScoringProtocol) -> Summary:
    counts = total(sentences)
    marks = [sentence.uncertain for sentence in sentences if sentence.uncertain is not None]
    wrong = [each for each in sentences if each.counts.errors and not (each.failed or each.missing)]
    return {
        "protocol": protocol,
        **_head_count(sentences),
        "uncertain": sum(marks) if marks else None,
        "wrong": len(wrong),
        "wrong_unmarked": sum(each.uncertain is False for each in wrong) if marks else None,
        **counts.summary(),
        "wer_interval": _rounded(wer_interval([sentence.counts for sentence in sentences])),
        "word_accuracy": round(counts.word_accuracy, 2),
        "top_k_wer": _top_k_wer(sentences, counts.words),
        "signers": _signers(sentences),
    }


def comparison(first: Sequence[Scored], second: Sequence[Scored]) -> Summary:
    """The second system's own counts, and the first's WER minus its."""
    compared = compare([each.counts for each in first], [each.counts for each in second])
    return {
        **_head_count(second),
        **total(second).summary(),
        "difference": round(compared.difference, 2),
        "interval": _rounded(compared.interval),
        "p_value": round(compared.p_value, 4),
    }


def latency(seconds: Sequence[float]) -> dict[str, float] | None:
    if not seconds:
        return None
    levels = {"p50": 50, "p90": 90, "p95": 95, "p99": 99, "max": 100}
    return {name: round(float(np.percentile(seconds, at)), 3) for name, at in levels.items()}


def _head_count(sentences: Sequence[Scored]) -> Summary:
    return {
        "sentences": len(sentences),
        "failed": sum(sentence.failed for sentence in sentences),
        "missing": sum(sentence.missing for sentence in sentences),
    }


def _top_k_wer(sentences: Sequence[Scored], words: int) -> dict[str, float]:
    """For each K, the WER if each sentence took the best of its first K candidates."""
    fewest = [sentence.fewest_errors for sentence in sentences]
    return {
        str(k): round(100 * sum(errors[:k][-1] for errors in fewest) / max(1, words), 2)
        for k in range(1, max(map(len, fewest)) + 1)
    }


def _signers(sentences: Sequence[Scored]) -> dict[str, Summary]:
    groups = defaultdict(list)
    for sentence in sentences:
        groups[sentence.signer].append(sentence)
    if not any(groups):
        return {}
    return {
        signer: {"sentences": len(group), **total(group).summary()}
        for signer, group in sorted(groups.items())
    }


def _rounded(interval: tuple[float, float]) -> list[float]:
    return [round(end, 2) for end in interval]


def summary_text(summary: Summary) -> str:
    lines = [str(counts_of(summary))]
    lines += [f"  {label:<14} {value}" for label, value in facts(summary)]
    if signers := signer_counts(summary):
        width = max(map(len, signers))
        lines.append("Signers")
        lines += [f"  {signer:<{width}}  {counts}" for signer, counts in signers.items()]
    return "\n".join(lines)


def counts_of(figures: Summary) -> Counts:
    return Counts(*(figures[field.name] for field in fields(Counts)))


def signer_counts(summary: Summary) -> dict[str, Counts]:
    return {name or "(unnamed)": counts_of(each) for name, each in summary["signers"].items()}


def facts(summary: Summary) -> Iterator[tuple[str, str]]:
    """A label and a value for each figure that the summary has, but the counts and signers."""
    caveat = " (too few sentences to trust)" if summary["sentences"] < _FEW_SENTENCES else ""
    yield "95% interval", "{:.1f}% to {:.1f}%".format(*summary["wer_interval"]) + caveat
    yield "Word accuracy", f"{summary['word_accuracy']:.1f}%"
    if (k := len(summary["top_k_wer"])) > 1:
        yield f"Top-{k} WER", f"{summary['top_k_wer'][str(k)]:.1f}%"
    yield from _requested(summary)
    if other := summary.get("comparison"):
        yield "Compared with", f"{other['hypothesis']}: {counts_of(other)}"
        yield "Difference", _difference(other) + caveat
    yield from _circumstances(summary)


def _requested(summary: Summary) -> Iterator[tuple[str, str]]:
    if keywords := summary.get("keywords"):
        rate = "{error_rate:.1f}% ({words} keywords: {missed} missed, {false} false)"
        yield "Keyword errors", rate.format(**keywords)
    if "weighted_wer" in summary:
        yield "Weighted WER", f"{summary['weighted_wer']:.1f}%"
    for name, value in summary.get("captions", {}).items():
        yield name, "needs Java" if value is None else f"{value:.3f}"


def _difference(other: Summary) -> str:
    low, high = other["interval"]
    verdict = "worse" if other["difference"] > 0 else "better"
    return (
        f"{other['difference']:+.1f} points (95% interval {low:+.1f} to {high:+.1f}, "
        f"p = {other['p_value']:.3f}): "
        + (f"the hypothesis is {verdict}" if other["p_value"] < 0.05 else "within the noise")
    )


def _circumstances(summary: Summary) -> Iterator[tuple[str, str]]:
    states = [f"{summary['failed']} failed"]
    if summary["uncertain"] is not None:
        states.append(f"{summary['uncertain']} uncertain")
    states += [f"{summary[name]} {name}" for name in ("missing", "resumed") if summary.get(name)]
    yield "Sentences", f"{summary['sentences']} ({', '.join(states)})"
    if summary["wrong"] and summary["wrong_unmarked"] is not None:
        yield "Wrong", f"{summary['wrong']} ({summary['wrong_unmarked']} not marked uncertain)"
    yield "Protocol", summary["protocol"]
    if model := summary.get("model"):
        yield "Model", f"{model['name']} {model['version']}, {summary['precision']}"
        yield "Decoding", ", ".join(f"{name}={x}" for name, x in summary["decoding"].items())
    if latency := summary.get("latency"):
        yield "Latency", ", ".join(f"{name} {x:.2f} s" for name, x in latency.items())
