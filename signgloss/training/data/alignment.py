"""Forced alignment: cutting each training sentence into the frames of each gloss."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import torch
from pydantic import TypeAdapter

from signgloss.files import exists, write_atomically
from signgloss.model.search.beam import Labels
from signgloss.model.search.timing import force_align, widen
from signgloss.progress import track
from signgloss.training.data.dataset import Clip, Dataset
from signgloss.training.encoding import encode_views
from signgloss.training.network import Network
from signgloss.training.pseudo import Piece
from signgloss.training.runner.processes import Processes

Alignment = dict[str, list[Piece]]
"""Each training video as consecutive pieces: its glosses, and the pauses between them."""

Spans = list[tuple[int, int]]
_STORED = TypeAdapter(list[Spans])


def align_corpus(network: Network, data: Dataset, processes: Processes, path: Path) -> Alignment:
    """Stored at `path`, because the network that made it goes on to change."""
    if all(processes.gather(exists(path))):
        spans = _STORED.validate_json(path.read_bytes())
    else:
        spans = processes.divide(data.train, partial(_align, network, data))
        if processes.leads:
            write_atomically(path, _STORED.dump_json(spans))
    pairs = zip(data.train, spans, strict=True)
    return {clip.video: cut(clip, data.labels(clip), each) for clip, each in pairs}


@torch.no_grad()
def _align(network: Network, data: Dataset, clips: Sequence[Clip]) -> Iterator[Spans]:
    gloss_frames = data.footage().gloss_frames
    sentences = data.whole([clip for clip in clips if not clip.signing])
    for clip in track(clips, "aligning"):
        if clip.signing:
            yield [(clip.signing.start, clip.signing.stop)]
            continue
        (features,) = encode_views(network.spatial, data.front_end, next(sentences)[1])
        spikes = force_align(network.sequence.alone(features).cpu().numpy(), data.labels(clip))
        yield [(int(start), int(end)) for start, end in widen(spikes, clip.frames, gloss_frames)]


def cut(clip: Clip, labels: Labels, spans: Spans) -> list[Piece]:
    pieces, reached = [], 0
    for label, (start, end) in zip(labels, spans, strict=True):
        pieces.append(Piece(clip.video, range(reached, start), ()))
        pieces.append(Piece(clip.video, range(start, end), (label,)))
        reached = end
    pieces.append(Piece(clip.video, range(reached, clip.frames), ()))
    return [piece for piece in pieces if piece.frames]
