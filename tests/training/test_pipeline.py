"""Draw, train, export, serve and evaluate, by the commands that users type."""

import json
import shutil
from itertools import groupby, pairwise

import pytest
from support import TINY, run, serving

from signgloss import CorpusError, ModelError, Recognizer, TrainingError
from signgloss.corpus.manifest import read_manifest
from signgloss.model.engine.probe import read_probe
from signgloss.model.folder import ModelFolder
from signgloss.training.export import export
from signgloss.training.export.language_model import estimate_arpa

# The default recipe, cut down to about a minute.
SHORTER = [
    f"--set={setting}"
    for setting in (
        *(
            "model.resize=72",
            "model.size=64",
            "model.depth=3",
            "augment.warp=0",
            "augment.rotate=0",
        ),
        *("warmup.epochs=15", "refine.epochs=2", "cma.epochs=8", "cma.frozen_views=1"),
    )
]


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pipeline")
    step = run("draw", "--out", "my corpus", "--sentences", 100, cwd=folder)
    assert step.stderr.endswith("Next: signgloss train 'my corpus' --out 'my corpus-run'\n")
    step = run("train", "my corpus", "--out", "run", *SHORTER, cwd=folder)
    assert step.stderr.endswith("Next: signgloss export run --out run-model\n")
    step = run("export", "run", "--out", "demo", cwd=folder)
    assert step.stderr.endswith("Next: signgloss serve ./demo\n")
    return folder


def test_the_served_model_has_learned_and_scores_as_it_does_in_process(made):
    manifest = made / "my corpus/test.csv"
    local = json.loads(run("evaluate", manifest, "--model", made / "demo", "--json").stdout)
    with serving(made / "demo") as url:
        served = json.loads(run("evaluate", manifest, "--url", url, "--json").stdout)
    assert served | {"latency": None} == local | {"latency": None}
    assert local["words"] > 40
    assert local["wer"] < 35


def test_a_model_that_has_not_learned_is_not_announced_as_a_success(corpus, tmp_path):
    trained = run("train", corpus, "--out", tmp_path / "run", "--recipe", TINY, "--max-steps", 1)
    exported = run("export", tmp_path / "run", "--out", tmp_path / "model", "--compact")
    for said in (trained.stderr, exported.stderr):
        assert "this model has not learned" in said
        assert "Next:" not in said


def test_the_model_folder_has_every_precision_with_their_dev_scores(made):
    card = json.loads((made / "demo/model.json").read_text())
    assert card["input"].pop("framing")["size"] > 0
    assert card["input"] == {"fps": 10, "aspect": 1, "resize": 72, "size": 64, "grey": False}
    assert set(card["dev"]) == {"fp32", "fp16", "int8"}
    assert {path.name for path in (made / "demo").iterdir()} == {*card["checksums"], "model.json"}
    assert Recognizer(made / "demo", device="cpu").info.precision == card["cpu_precision"]
    dev = json.loads(
        run("evaluate", made / "my corpus/dev.csv", "--model", made / "demo", "--json").stdout
    )
    assert dev.items() >= card["dev"][card["cpu_precision"]].items()
    exact = ["--model", made / "demo", "--exact", "--json"]
    dev = json.loads(run("evaluate", made / "my corpus/dev.csv", *exact).stdout)
    assert dev["precision"] == "fp32"
    assert Recognizer(made / "demo", precision="fp32").info.precision == "fp32"


def test_the_fp16_encoder_is_half_the_size_and_reads_as_fp32_does(made):
    folder = ModelFolder(made / "demo")
    assert folder.cuda_precision == "fp16"
    assert len(folder.read("encoder.fp16.onnx")) < 0.55 * len(folder.read("encoder.fp32.onnx"))
    assert set(read_probe(folder)) == {name for name in folder.card.checksums if ".onnx" in name}
    half, full = (
        Recognizer(made / "demo", device="cpu", precision=each)
        .recognize(made / "my corpus/videos/dev_000.mp4")
        .candidates[0]
        for each in ("fp16", "fp32")
    )
    assert half.text == full.text
    assert half.score == pytest.approx(full.score, abs=0.02)


def test_export_never_overwrites_and_leaves_nothing_when_it_fails(made, tmp_path):
    with pytest.raises(TrainingError, match="already exists"):
        export(made / "run", made / "demo")
    moved = shutil.copytree(made / "my corpus", tmp_path / "moved")
    (moved / "videos/dev_001.mp4").unlink()
    with pytest.raises(CorpusError, match=r"dev\.csv, row 3"):
        export(made / "run", tmp_path / "model", corpus=moved)
    assert list(tmp_path.iterdir()) == [moved]


def test_a_language_model_of_other_glosses_is_refused(made, tmp_path):
    (tmp_path / "own.arpa").write_text(estimate_arpa([["wave"]]))
    with pytest.raises(ModelError, match="lacks 8 of the glosses"):
        export(made / "run", tmp_path / "m", language_model=tmp_path / "own.arpa")


def test_a_compact_model_has_one_encoder_and_the_users_language_model(made, tmp_path):
    own = tmp_path / "own.arpa"
    own.write_text(estimate_arpa([["WAVE", "CLAP"]], order=2))
    card = export(made / "run", tmp_path / "model", compact=True, language_model=own)
    assert (tmp_path / "model/language-model.arpa").read_text() == own.read_text()
    (other,) = {"fp32", "int8"} - {card.cpu_precision}
    assert len(list(tmp_path.glob("model/encoder.*"))) == 1
    with pytest.raises(ModelError, match=f"no {other} frame encoder"):
        Recognizer(tmp_path / "model", precision=other)


def test_repeats_are_merged_where_dev_writes_them_once_as_phoenix_does(made, tmp_path):
    assert not ModelFolder(made / "demo").card.merges_repeats
    corpus = shutil.copytree(made / "my corpus", tmp_path / "corpus")
    # Sentences with a doubled sign, which the network has learned.
    doubled = [
        f"{each.video},{' '.join(gloss for gloss, _ in groupby(each.glosses))}\n"
        for each in read_manifest(corpus / "train.csv")
        if any(a == b for a, b in pairwise(each.glosses))
    ]
    (corpus / "dev.csv").write_text("video,glosses\n" + "".join(doubled[:12]))
    card = export(made / "run", tmp_path / "merging", corpus=corpus)
    assert (card.merges_repeats, card.format) == (True, 2)
    kept, merged = (
        json.loads(run("evaluate", corpus / "dev.csv", "--model", each, "--exact", "--json").stdout)
        for each in (made / "demo", tmp_path / "merging")
    )
    assert kept["insertions"] >= 4
    assert merged["insertions"] <= kept["insertions"] // 4
    assert merged["wer"] < kept["wer"]
