"""From real people's clips to a served model, by the command that users type."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import changed_demo, counting, pictures_of, run, serving, write_video

from signgloss import Client, Recognizer
from signgloss.corpus.manifest import Sentence
from signgloss.model.folder import ModelFolder
from signgloss.options import Excerpt
from signgloss.training.teach.holding_out import hold_out
from signgloss.training.teach.lesson import Answer, Lesson

SIGNS = ("BALL", "BIRD", "YES")
SHORT = [f"--set={each}" for each in ("warmup.epochs=16", "refine.epochs=1", "cma.epochs=1")]


def clip(gloss, signer="", take=0):
    name = f"{gloss}/{signer}_{take}.mp4"
    return Sentence(name, Path("/", name), (gloss,), signer, Excerpt(), name)


@given(
    st.sets(
        st.tuples(st.sampled_from("ABC"), st.sampled_from(["", *"wxyz"]), st.integers(0, 2)),
        min_size=1,
    ),
    st.integers(0, 9),
)
def test_what_is_held_out_is_never_trained_on_and_takes_no_gloss_with_it(named, seed):
    videos = [clip(*each) for each in sorted(named)]
    held = hold_out(videos, seed)
    glosses = {video.glosses for video in videos}
    assert (held is None) == (len(glosses) == len(videos))
    if held:
        assert held.dev
        assert not set(held.dev) & set(held.train)
        assert {video.glosses for video in held.dev} <= {video.glosses for video in held.train}
        assert not held.signers or not {v.signer for v in held.train} & {"", *held.signers}


def test_the_report_names_confusions_missed_signs_and_a_model_that_does_not_carry_over():
    taught = [Answer(clip(gloss), [gloss]) for gloss in "AAAABBC"]
    held_out = [Answer(clip("A"), ["B"]), Answer(clip("B"), []), Answer(clip("C"), ["C"])]
    lesson = Lesson(taught, held_out, ["x"], [])
    report = "\n".join(lesson.report())
    assert not lesson.carries_over
    for expected in (
        "held-out signers (x), the word error rate is 67% (2 in 3;",
        "has not learned to read other people",
        "A was read as B",
        "only 1 each: C\n  only 2 each: B\n  missed when held out: B",
    ):
        assert expected in report


@pytest.fixture(scope="module")
def taught(data, landmarks, tmp_path_factory):
    """Three signs by several signers, under flat names, and a clip with no one in it."""
    folder = tmp_path_factory.mktemp("teach")
    (clips := folder / "clips").mkdir()
    for sign in SIGNS:
        takes = {path.name[:9]: path for path in sorted(data.glob(f"asl-words/clips/{sign}/*"))}
        for signer in sorted(takes)[: 3 if sign == "BALL" else 5]:
            shutil.copyfile(takes[signer], clips / f"{sign}_{signer}.mp4")
    write_video(clips / "YES_signer005_2.mp4", counting(20))

    def teach(source="clips", *options, out="model", status=0):
        environment = os.environ | {"XDG_CACHE_HOME": str(folder / "cache")}
        arguments = "teach", source, "--out", out, "--sentences", 200, *SHORT, *options
        return run(*arguments, cwd=folder, env=environment, status=status)

    return folder, teach, teach()


def test_it_estimates_accuracy_and_says_what_to_do_next(taught):
    folder, _, done = taught
    assert "On held-out signers (signer" in done.stdout
    assert "YES_signer005_2.mp4: no raised hand was found" in done.stdout
    assert "each: " in done.stdout.partition("need more takes")[2]
    assert "finding hands..." in done.stderr
    assert "left of this stage" in done.stderr
    assert done.stderr.endswith("Next: signgloss serve ./model\n")
    model = ModelFolder(folder / "model")
    assert (model.card.format, model.glosses, model.language_model) == (2, list(SIGNS), None)
    assert model.card.calibration
    assert b"Apache License" in model.read("landmarks-licence.txt")


def test_the_model_reads_a_new_signer_however_framed_and_nothing_in_an_empty_room(
    taught, data, tmp_path, monkeypatch
):
    monkeypatch.delenv("SIGNGLOSS_LANDMARKS")  # The folder needs nothing else.
    model, video = Recognizer(taught[0] / "model"), data / "asl-words/dev/signer002_2.mp4"
    result = model.recognize(video)
    assert result.text == "BIRD"
    with serving(taught[0] / "model") as url:
        assert Client(url).recognize(video) == result
        assert Client(url).served().input.front_end == "hands"
    pictures = np.array(pictures_of(video)[::3])
    height, width = pictures.shape[1:3]
    aside = np.pad(
        pictures[:, ::2, ::2], ((0, 0), (0, height - height // 2), (width // 2, 0), (0, 0))
    )
    idle = np.pad(pictures, ((100, 100), (0, 0), (0, 0), (0, 0)), "edge")
    for changed in (pictures[:, :, ::-1], aside, idle):
        updates = model.stream((at / 10, picture) for at, picture in enumerate(changed))
        assert [gloss.gloss for update in updates for gloss in update.final] == ["BIRD"]
    room = write_video(tmp_path / "room.mp4", [pictures[0, :64, :64]] * 300)
    assert model.recognize(room).text == ""


def test_teaching_again_reads_only_new_clips_and_replaces_only_its_own_model(taught, data):
    folder, teach, _ = taught
    kept = {path: path.stat().st_mtime_ns for path in folder.glob("cache/**/*.npy")}
    (one := folder / "one each").mkdir()
    for sign in SIGNS:
        shutil.copyfile(folder / f"clips/{sign}_signer005.mp4", one / f"{sign}.mp4")
    shutil.copyfile(min(data.glob("asl-words/clips/BLACK/*")), one / "BLACK.mp4")
    shutil.copytree(folder / "model", folder / "again")
    done = teach(one, out="again")
    assert "Accuracy is unknown" in done.stdout
    assert "%" not in done.stdout
    assert "BLACK" in Recognizer(folder / "again").info.glosses
    assert json.loads((folder / "again/model.json").read_text())["dev"] == {}
    now = {path: path.stat().st_mtime_ns for path in folder.glob("cache/**/*.npy")}
    assert len(now) == len(kept) + 1
    assert now.items() >= kept.items()

    (folder / "again/notes.txt").write_text("mine")
    assert "would delete notes.txt" in teach(one, out="again", status=1).stderr
    assert (
        "not a model that teach made"
        in teach(one, out=changed_demo(folder / "other"), status=1).stderr
    )


def test_a_model_that_has_not_learned_replaces_nothing(taught):
    folder, teach, _ = taught
    before = (folder / "model/model.json").read_bytes()
    done = teach("clips", "--set=warmup.epochs=1", "--set=rounds=0", "--sentences=1", status=1)
    assert "has not learned" in done.stderr
    assert (done.stdout, (folder / "model/model.json").read_bytes()) == ("", before)
    assert not list(folder.glob(".partial*"))
