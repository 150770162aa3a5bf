"""What training makes of a corpus before its first step."""

import shutil
from types import SimpleNamespace

import pytest
from support import as_begun_by_0_2, counting, pictures_of, tiny_recipe, write_frames, write_video

from signgloss import CorpusError, TrainingError
from signgloss.training.data.corpus import open_corpus
from signgloss.training.data.survey import survey
from signgloss.training.train import open_trainer


@pytest.fixture
def copy(corpus, tmp_path):
    return shutil.copytree(corpus, tmp_path / "corpus")


def append(manifest, *rows):
    manifest.write_text(manifest.read_text() + "".join(f"{row}\n" for row in rows))


def checked(corpus):
    with open_trainer(corpus, corpus.parent / "run", tiny_recipe()) as trainer:
        return trainer.data


def test_a_few_bad_training_rows_are_named_and_left_out(copy):
    write_video(copy / "short.mp4", counting(5))
    append(
        copy / "train.csv",
        "a,missing.mp4,s,UNSEEN",
        "b,short.mp4,s,WAVE WAVE",
        "train_000,short.mp4,s,WAVE",
        "c,short.mp4,s,",
    )
    data = checked(copy)
    missing, short, duplicate, summary = data.report().splitlines()
    assert "train.csv, row 14" in missing
    assert "No such file" in missing
    assert "need 9 frames, and it has 5" in short
    assert "already used in row 2" in duplicate
    assert summary.startswith("13 training sentences (1 with no signing, 3 left out)")
    assert "UNSEEN" not in data.vocabulary


@pytest.mark.parametrize("split", ["dev", "test"])
def test_a_bad_dev_or_test_row_stops_the_run_with_every_problem_listed(copy, split):
    (copy / "notes.mp4").write_text("not a video")
    append(copy / "train.csv", "a,missing.mp4,s,WAVE")
    append(copy / f"{split}.csv", "b,notes.mp4,s,WAVE")
    with pytest.raises(
        CorpusError, match=rf"train.csv, row 14.*\n.*{split}.csv, row 4.*not a video"
    ):
        checked(copy)
    # Once mended, the same command works.
    shutil.copy(copy / "videos/dev_000.mp4", copy / "notes.mp4")
    assert len(checked(copy).train) == 12


def test_dev_glosses_that_train_lacks_are_named_and_may_not_be_all(copy):
    append(copy / "dev.csv", "a,videos/dev_000.mp4,s,wave AHOY")
    assert "dev has glosses that train lacks: AHOY\n" in checked(copy).report()
    shutil.rmtree(copy.parent / "run")
    (copy / "dev.csv").write_text("video,glosses\nvideos/dev_000.mp4,AHOY HOLA\n")
    with pytest.raises(CorpusError, match=r"only glosses that train\.csv lacks.*\n.*AHOY, HOLA"):
        checked(copy)


def test_many_bad_training_rows_stop_the_run(copy):
    append(copy / "train.csv", *(f"{at},missing.mp4,s,WAVE" for at in range(4)))
    with pytest.raises(CorpusError, match="row 17"):
        checked(copy)


def test_a_cache_that_would_not_fit_is_refused_first(copy, monkeypatch):
    append(copy / "train.csv", *(f"{at},videos/train_000.mp4,s,WAVE" for at in range(100)))
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10**6))
    with pytest.raises(TrainingError, match="cache needs about"):
        checked(copy)


def test_the_input_comes_from_the_corpus(copy):
    architecture = tiny_recipe().model
    spec = survey(open_corpus(copy), architecture)
    assert (spec.fps, spec.aspect, spec.grey) == (10, 1, False)

    grey = [picture[:, :96, 1] for picture in pictures_of(copy / "videos/dev_000.mp4")]
    write_frames(copy / "frames", grey)
    (copy / "train.csv").write_text("video,fps,glosses\nframes,30,WAVE\n")
    spec = survey(open_corpus(copy), architecture)
    assert (spec.fps, spec.aspect, spec.grey) == (30, 0.5, True)


def test_a_new_run_needs_a_folders_rate_and_one_that_began_without_it_resumes(tmp_path):
    def write_manifests(text):
        for split in ("train", "dev"):
            (tmp_path / f"{split}.csv").write_text(text)

    write_frames(tmp_path / "frames", counting(12))
    given = tmp_path, tmp_path / "run", tiny_recipe("model.fps=10"), 1
    write_manifests("video,fps,glosses\nframes,10,WAVE\n")
    with open_trainer(*given) as trainer:
        trainer.run_stage("warmup")
    write_manifests("video,glosses\nframes,WAVE\n")
    with pytest.raises(CorpusError, match=r"train\.csv, row 2.*fps column"):
        open_corpus(tmp_path)
    as_begun_by_0_2(tmp_path / "run", tmp_path)
    with open_trainer(*given) as trainer:
        assert trainer.checkpoints.state.history
        assert [clip.frames for clip in trainer.data.train] == [12]
