"""Forced alignment: cutting each training sentence into the frames of each gloss."""

from collections.abc import Iterator, Sequence

import torch
from pydantic import TypeAdapter

from signgloss.model.atomic import write_atomically
from signgloss.model.decoder import Labels
from signgloss.model.files import exists
from signgloss.model.timing import align, widen
from signgloss.training.dataset import Clip
from signgloss.training.pseudo import Piece
from signgloss.training.trainer import Trainer

Alignment = dict[str, list[Piece]]
"""Each training video as consecutive pieces: its glosses, and the pauses between them."""

Spans = list[tuple[int, int]]
_STORED = TypeAdapter(list[Spans])


def align_corpus(trainer: Trainer, round_number: int) -> Alignment:
    """Stored with the run, because the network that made it goes on to change."""
    data, path = trainer.data, trainer.run.folder / f"alignment-{round_number}.json"
    if all(trainer.processes.gather(exists(path))):
        spans = _STORED.validate_json(path.read_bytes())
    else:
        spans = trainer.processes.divide(data.train, lambda clips: _align(trainer, clips))
        if trainer.processes.leads:
            write_atomically(path, _STORED.dump_json(spans))
    pairs = zip(data.train, spans, strict=True)
    return {clip.video: cut(clip, data.labels(clip), each) for clip, each in pairs}


@torch.no_grad()
def _align(trainer: Trainer, clips: Sequence[Clip]) -> Iterator[Spans]:
    gloss_frames = trainer.data.footage().gloss_frames
    for clip in trainer.progress.track(clips, description="aligning"):
        log_probs = trainer.network.sequence.alone(trainer.views(clip)[0]).cpu().numpy()
        spikes = align(log_probs, trainer.data.labels(clip))
        yield [(int(start), int(end)) for start, end in widen(spikes, clip.frames, gloss_frames)]


def cut(clip: Clip, labels: Labels, spans: Spans) -> list[Piece]:
    pieces, reached = [], 0
    for label, (start, end) in zip(labels, spans, strict=True):
        pieces.append(Piece(clip.video, range(reached, start), ()))
        pieces.append(Piece(clip.video, range(start, end), (label,)))
        reached = end
    pieces.append(Piece(clip.video, range(reached, clip.frames), ()))
    return [piece for piece in pieces if piece.frames]
