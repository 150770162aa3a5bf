"""A trained model with its default settings against OpenVINO on every frame, over HTTP.

    python benchmarks/speed_on_dev.py CORPUS FOLDER

FOLDER holds the model as `model`, exported without --compact. The two servers take turns at each
of the corpus's dev sentences, and both are scored.
"""

import argparse
import time
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
from measuring import row
from servers import OPENVINO, OURS, ask, pictures_of, started, write_plain_int8

from signgloss.corpus.info import read_protocol
from signgloss.corpus.manifest import read_manifest
from signgloss.evaluation.wer import Counts, count_errors
from signgloss.model.folder import ModelFolder


def glosses_in(answer, vocabulary):
    if isinstance(best := answer["candidates"][0], dict):
        return best["text"].split()
    return [vocabulary[label - 1] for label in best[0]]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path)
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    corpus, folder = arguments.corpus, arguments.folder
    train, dev = (read_manifest(corpus / f"{split}.csv") for split in ("train", "dev"))
    if not (folder / "plain.int8.onnx").exists():
        some = [pictures_of(folder / "model", each.video)[::16] for each in train[:64]]
        write_plain_int8(folder, np.concatenate(some))
    vocabulary, protocol = ModelFolder(folder / "model").glosses, read_protocol(corpus)
    spent, counts, first = Counter(), defaultdict(Counts), train[0].video
    with started(OURS, folder, first) as ours, started(OPENVINO, folder, first) as theirs:
        servers = {OURS: ours, OPENVINO: theirs}
        for sentence in dev:
            for kind, url in servers.items():
                time.sleep(0.05)
                began = time.perf_counter()
                answer = ask(url, sentence.video, options={})
                spent[kind] += time.perf_counter() - began
                found = glosses_in(answer, vocabulary)
                counts[kind] += count_errors(sentence.glosses, found, protocol)
        row("Server", "Seconds", "Over ours", "Dev", "Peak MB")
        for kind, url in servers.items():
            ratio, peak = spent[kind] / spent[OURS], url.peak_megabytes()
            row(kind, f"{spent[kind]:.1f}", f"{ratio:.2f}", counts[kind], peak)


if __name__ == "__main__":
    main()
