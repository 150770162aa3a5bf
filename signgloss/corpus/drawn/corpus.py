"""Writing drawn sentences as videos and manifests."""

import csv
import random
from collections.abc import Sequence
from pathlib import Path

import av
import numpy as np

from signgloss.corpus.drawn.signer import SIDE, Signer
from signgloss.corpus.drawn.signs import SIGNS, perform
from signgloss.errors import CorpusError
from signgloss.files import staged_folder
from signgloss.progress import track

FPS = 10
_SENTENCES_A_SIGNER = 4


def draw_corpus(out: Path, sentences: int, seed: int) -> None:
    """Dev and test are a fifth of the training split's size. No signer is in two splits."""
    with staged_folder(out, CorpusError) as folder:
        _draw_splits(folder, sentences, seed)


def _draw_splits(out: Path, sentences: int, seed: int) -> None:
    (out / "videos").mkdir()
    held_out = max(2, sentences // 5)
    for split, count in {"train": sentences, "dev": held_out, "test": held_out}.items():
        rows = [("id", "video", "signer", "glosses")]
        for index in track(range(count), f"drawing {split}"):
            name, signer = f"{split}_{index:03}", f"{split}-{index // _SENTENCES_A_SIGNER}"
            rng = random.Random(f"{seed} {name}")
            # Every twentieth clip shows a signer who is not signing.
            glosses = rng.choices(list(SIGNS), k=0 if index % 20 == 19 else rng.randint(1, 5))
            figure = Signer(random.Random(f"{seed} {signer}"))
            draw_sentence(out / "videos" / f"{name}.mp4", glosses, figure, rng)
            rows.append((name, f"videos/{name}.mp4", signer, " ".join(glosses)))
        with (out / f"{split}.csv").open("w", encoding="utf-8", newline="") as manifest:
            csv.writer(manifest, lineterminator="\n").writerows(rows)


def draw_sentence(path: Path, glosses: Sequence[str], signer: Signer, rng: random.Random) -> None:
    with av.open(path, "w", options={"movflags": "faststart"}) as container:
        stream = container.add_stream("libx264", FPS, {"preset": "veryfast", "threads": "1"})
        stream.codec_context.width = stream.codec_context.height = SIDE
        for pose in perform(glosses, FPS, rng):
            picture = av.VideoFrame.from_ndarray(np.asarray(signer.draw(pose)), "rgb24")
            container.mux(stream.encode(picture))
        container.mux(stream.encode())
