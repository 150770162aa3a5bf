"""Recognising and scoring every sentence of a manifest."""

import time
from collections.abc import Generator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from signgloss.client.http import Client
from signgloss.corpus.info import ScoringProtocol
from signgloss.corpus.manifest import Sentence
from signgloss.errors import ModelError, OptionError, ServiceError, VideoError
from signgloss.evaluation.results import Fingerprints, Line, ResultsFile, fingerprints, given_id
from signgloss.evaluation.scored import Scored, score_sentence
from signgloss.evaluation.sides import as_utterance
from signgloss.evaluation.summary import total
from signgloss.evaluation.system import System, model_of
from signgloss.evaluation.wer import Counts
from signgloss.machine import usable_cores
from signgloss.model.recognizer import Recognizer
from signgloss.model.search.allowed import check_lists
from signgloss.options import LISTS, Options
from signgloss.progress import track
from signgloss.results import ModelId

# The fields of a `Result`, or `error`.
_Outcome = dict[str, Any]


@dataclass(frozen=True)
class Evaluation:
    system: System
    sentences: list[Scored]
    """In the manifest's order."""
    failures: list[str]
    """One message for each clip that failed. Its glosses count as deleted."""
    latencies: list[float]
    """Seconds for each clip that this run recognised."""
    resumed: int

    @property
    def counts(self) -> Counts:
        return total(self.sentences)

    @property
    def model(self) -> ModelId:
        return self.system.model


def evaluate(
    recognizer: Recognizer | Client,
    sentences: Sequence[Sentence],
    *,
    protocol: ScoringProtocol = "plain",
    options: Options | None = None,
    concurrency: int | None = None,
    results: Path | None = None,
) -> Evaluation:
    """`results` is a file to save to and resume from."""
    run = _Run(recognizer, options or Options())
    file = ResultsFile(results, run.system) if results else None
    known_as = [Fingerprints()] * len(sentences)
    if file:
        known_as = list(fingerprints(track(sentences, "reading videos")))
    lines = {
        at: _line(sentences[at], clip.fingerprint, saved)
        for at, clip in enumerate(known_as)
        if file and (saved := file.outcome(clip))
    }
    if file:
        file.start(list(lines.values()))
    waiting = {at: sentence for at, sentence in enumerate(sentences) if at not in lines}
    with closing(run.outcomes(waiting, concurrency or min(8, usable_cores()))) as outcomes:
        for at, outcome in track(outcomes, "scoring", len(waiting)):
            lines[at] = _line(sentences[at], known_as[at].fingerprint, outcome)
            if file:
                file.add(lines[at])
    pairs = [(sentence, lines[at]) for at, sentence in enumerate(sentences)]
    return Evaluation(
        system=run.system,
        sentences=[
            score_sentence(as_utterance(sentence), line.utterance(sentence.origin), protocol)
            for sentence, line in pairs
        ],
        failures=[sentence.blame(line.error) for sentence, line in pairs if line.error],
        latencies=run.latencies,
        resumed=len(sentences) - len(waiting),
    )


def _line(sentence: Sentence, fingerprint: str, outcome: _Outcome) -> Line:
    clip = {"video": str(sentence.video.absolute()), "excerpt": sentence.excerpt}
    about = {"id": given_id(sentence), "fingerprint": fingerprint, "superseded": False}
    return Line.model_validate(outcome | clip | about)


class _Run:
    """Recognition by one system, which ends if the service becomes another or stays away."""

    def __init__(self, recognizer: Recognizer | Client, options: Options) -> None:
        self._recognizer, self._options = recognizer, options
        self.system = System.of(recognizer, options)
        if options.phrases or options.vocabulary:
            # Or every clip would fail, and be scored as deleted.
            check_lists(options, model_of(recognizer).glosses)
        self.latencies: list[float] = []

    def outcomes(
        self, sentences: Mapping[int, Sentence], concurrency: int
    ) -> Generator[tuple[int, _Outcome]]:
        """As they finish."""
        pool = ThreadPoolExecutor(concurrency)
        try:
            places = {pool.submit(self._attempt, each): at for at, each in sentences.items()}
            # Unlike as_completed, this never puts an error ahead of a result that came before it.
            finished: SimpleQueue[Future[_Outcome]] = SimpleQueue()
            for future in places:
                future.add_done_callback(finished.put)
            while places:
                done = finished.get()
                yield places.pop(done), done.result()
        finally:
            # Not waiting lets the caller close its client, which ends the clips' retries.
            pool.shutdown(wait=False, cancel_futures=True)

    def _attempt(self, sentence: Sentence) -> _Outcome:
        began = time.perf_counter()
        try:
            lists = {name: getattr(self._options, name) for name in LISTS}
            result = self._recognizer.recognize(
                sentence.video, **(self.system.decoding | lists), **dict(sentence.excerpt)
            )
        except (VideoError, OptionError, ServiceError) as error:
            self._check_system(None)
            return {"error": str(error) or type(error).__name__}
        self.latencies.append(time.perf_counter() - began)
        self._check_system(result.model)
        return result.model_dump()

    def _check_system(self, answered: ModelId | None) -> None:
        # A result names its model but not its precision, so the service is asked again. That also
        # tells a clip that it cannot take from a service that has gone.
        now = System.of(self._recognizer, self._options)
        for system in (now, now.model_copy(update={"model": answered or now.model})):
            if changes := self.system.changes(system):
                raise ModelError(f"the served model changed during the run: {changes}")
