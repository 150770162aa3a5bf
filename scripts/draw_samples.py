"""Draw the sample clips: sentences and signers that the demo corpus given does not have."""

import random
import sys
from pathlib import Path

from signgloss.corpus.drawn.corpus import draw_sentence
from signgloss.corpus.drawn.signer import Signer
from signgloss.corpus.manifest import read_manifest

SAMPLES = Path(__file__).parents[1] / "signgloss" / "samples"
SENTENCES = ["WAVE CLAP RISE DROP", "PEEK CIRCLE CIRCLE DROP", "CROSS SNIP WAVE PEEK CLAP"]

corpus = Path(sys.argv[1])
seen = {s.glosses for split in ("train", "dev") for s in read_manifest(corpus / f"{split}.csv")}
rows = ["video,glosses"]
for sentence in SENTENCES:
    glosses = tuple(sentence.split())
    if glosses in seen:
        sys.exit(f"{sentence} is in {corpus}; choose another")
    name, rng = f"{'-'.join(glosses).lower()}.mp4", random.Random(sentence)
    draw_sentence(SAMPLES / name, glosses, Signer(rng), rng)
    rows.append(f"{name},{sentence}")
(SAMPLES / "samples.csv").write_text("\n".join(rows) + "\n")
