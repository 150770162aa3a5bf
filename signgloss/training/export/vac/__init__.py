"""From a checkpoint of VAC (Min et al., 2021) or SMKD (Hao et al., 2021) to a model folder."""

import random
from pathlib import Path

import torch

from signgloss.corpus.manifest import Sentence, all_sentences
from signgloss.corpus.prepare.lengths import excerpt_length
from signgloss.errors import CorpusError, ModelError, OptionError, VideoError, listed
from signgloss.files import refuse_existing, staged_folder
from signgloss.model.engine.runtime import Device, import_runtime
from signgloss.model.folder import (
    FORMAT,
    SEQUENCE,
    Card,
    Footage,
    encoder_file,
    write_vocabulary,
)
from signgloss.progress import say, track
from signgloss.training.data.corpus import Corpus, open_corpus
from signgloss.training.data.pictures import Pictures
from signgloss.training.data.survey import survey
from signgloss.training.export.fitting import fit, seal
from signgloss.training.export.graphs import export_encoder, export_reader
from signgloss.training.export.precisions import write_probe
from signgloss.training.export.vac.network import architecture, load_network
from signgloss.training.export.vac.pickles import read_checkpoint, read_glosses
from signgloss.video import InputSpec

# What the public checkpoints were trained on.
PHOENIX_FPS, PHOENIX_ASPECT = 25, 210 / 260
_GLOSS_SECONDS, _SENTENCE_SECONDS = 0.5, 12
_SAMPLED, _LONGEST = 200, 50


def import_vac(
    checkpoint: Path,
    glosses: Path,
    out: Path,
    *,
    corpus: Path | None = None,
    fps: float | None = None,
    aspect: float | None = None,
    description: str = "",
    device: Device = "auto",
) -> Card:
    """Write the new folder `out`, whole or not at all.

    `fps` and `aspect` are those of the training videos: by default the corpus's, or PHOENIX's.
    """
    refuse_existing(out, ModelError)
    import_runtime()
    vocabulary = read_glosses(glosses)
    encoder, reader = load_network(read_checkpoint(checkpoint), checkpoint)
    if (known := reader.classifier.out_features - 1) != len(vocabulary):
        raise ModelError(
            f"{checkpoint} knows {known} glosses and {glosses} lists {len(vocabulary)}; "
            "give the gloss_dict.npy of the corpus that it was trained on"
        )
    manifests = open_corpus(corpus) if corpus else None
    if manifests:
        _check_glosses(manifests, vocabulary)
    spec = _input(manifests, fps, aspect)
    with staged_folder(out, ModelError) as folder:
        made_up = Pictures(spec).made_up()
        features = export_encoder(encoder, torch.from_numpy(made_up), folder / encoder_file("fp32"))
        export_reader(reader, reader, features, folder / SEQUENCE)
        write_vocabulary(folder, vocabulary)
        card = Card(
            **dict(_footage(spec, manifests)),
            format=FORMAT,
            description=description,
            cpu_precision="fp32",
            checksums={},
            recipe={"imported": reader.form},
            weights=checkpoint.name.encode(errors="replace").decode(),
            dev={},
            merges_repeats=True,
        )
        if not manifests:
            write_probe(folder, made_up, ["fp32"])
            return seal(folder, card).card
        seal(folder, card)
        return fit(folder, manifests, mirrored=True, device=device)


def _check_glosses(corpus: Corpus, vocabulary: list[str]) -> None:
    for warning in corpus.warnings():
        say(warning)
    said = [gloss for sentence in all_sentences(corpus.rows["dev"]) for gloss in sentence.glosses]
    known = set(vocabulary)
    if 2 * len(unknown := [gloss for gloss in said if gloss not in known]) > len(said):
        raise CorpusError(
            f"the checkpoint knows under half of the glosses in {corpus.folder / 'dev.csv'}, and "
            f"not {listed(sorted(set(unknown)), 5)}; give the corpus that it was trained on"
        )


def _input(corpus: Corpus | None, fps: float | None, aspect: float | None) -> InputSpec:
    usual = architecture()
    seen = survey(corpus, usual) if corpus else None
    return InputSpec(
        fps=fps or (seen.fps if seen else PHOENIX_FPS),
        aspect=aspect or (seen.aspect if isinstance(seen, InputSpec) else PHOENIX_ASPECT),
        resize=usual.resize,
        size=usual.size,
        grey=False,
        imported=True,
    )


def _footage(spec: InputSpec, corpus: Corpus | None) -> Footage:
    gloss, sentence = _durations(corpus) if corpus else (_GLOSS_SECONDS, _SENTENCE_SECONDS)
    return Footage(
        input=spec,
        gloss_frames=gloss * spec.fps,
        sentence_frames=max(1, round(sentence * spec.fps)),
    )


def _durations(corpus: Corpus) -> tuple[float, float]:
    """The seconds of a usual gloss, from a sample, and of the longest sentence."""
    signed = [sentence for sentence in corpus.sentences("train") if sentence.glosses]
    sample = random.Random(0).sample(signed, min(len(signed), _SAMPLED))
    wordiest = sorted(signed, key=lambda sentence: -len(sentence.glosses))[:_LONGEST]
    seconds = [*map(_seconds, track([*sample, *wordiest], "measuring sentences"))]
    glosses = sum(len(each.glosses) for each, own in zip(sample, seconds, strict=False) if own)
    if not glosses:
        raise CorpusError(f"{corpus.folder / 'train.csv'} has no readable video with glosses")
    return sum(seconds[: len(sample)]) / glosses, max(seconds)


def _seconds(sentence: Sentence) -> float:
    try:
        return excerpt_length(sentence.video, sentence.excerpt).seconds
    except VideoError, OptionError:
        return 0
