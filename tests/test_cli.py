import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from support import SAMPLE, SAMPLE_TEXT, SAMPLES, pictures_of, run, write_frames, write_video

from signgloss import OptionError, Result
from signgloss.cli.finding import find_videos
from signgloss.cli.output import Output
from signgloss.corpus.manifest import read_manifest


def test_recognize_prints_timed_glosses_and_goes_on_past_a_failure(tmp_path):
    black = write_video(tmp_path / "black.mp4", np.zeros((20, 64, 64, 3), np.uint8))
    done = run("recognize", "[red]gone.mp4", SAMPLE, black, "--model", "demo", status=1)
    assert done.stdout.startswith(f"{SAMPLE}: {SAMPLE_TEXT}\n")
    assert done.stdout.splitlines()[1].endswith("%  WAVE")
    assert f"{black}: no signing found (uncertain: unlike the training video)\n" in done.stdout
    gone = "[red]gone.mp4: the video cannot be read: No such file or directory"
    assert done.stderr == (
        f"error: {gone}\n2 recognised, 1 failed\nfailed:\n  {gone}\n"
        f"no signing found:\n  {black}\nuncertain:\n  {black} (unlike the training video)\n"
    )


def test_recognize_as_json_here_and_through_a_service(url, demo):
    command = ["recognize", SAMPLE, "--model", "demo", "--format", "json", "--top-k", 2]
    for where in (["--device", "cpu"], ["--url", url]):
        line = run(*command, *where).stdout
        assert Result.model_validate_json(line) == demo.recognize(SAMPLE, top_k=2)


def test_a_mistake_is_one_line_naming_the_cause():
    assert "name a store" in run("serve", "nowhere", status=1).stderr
    assert run("serve", "--port", 70000, status=1).stderr.startswith("error: port: ")
    assert run("recognize", SAMPLE, "--crop", "9", status=1).stderr.startswith("error: crop: ")


def lay_out(folder, *names, content=b""):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def listing(folder):
    return sorted(p.relative_to(folder).as_posix() for p in folder.rglob("*") if p.is_file())


@pytest.mark.parametrize(
    ("files", "videos"),
    [
        ("a.MP4 a.jpg b.jpg a.eaf x.csv ._a.MP4 .bin/b.mp4 day/b.webm", "a.MP4 day/b.webm"),
        ("a.mp4 thumbnails/1.jpg thumbnails/2.jpg", "a.mp4"),
        ("1.png 2.png notes.txt hands/1.png hands/2.png", "."),
        ("cover.jpg a/1.png a/2.png b/1/1.jpg b/1/2.jpg", "a b/1"),
        ("notes.txt", "."),
    ],
)
def test_a_folder_is_searched_unless_it_is_frames(tmp_path, files, videos):
    found = find_videos(lay_out(tmp_path, *files.split()))
    assert [video.path for video in found] == [tmp_path / name for name in videos.split()]


def test_videos_of_one_name_get_their_own_files_and_ids(tmp_path, demo):
    lay_out(tmp_path, "x/a.mp4", "x/a.mov", "x/day/b.mp4", "x/c.mp4", "y/c.mp4", "z.1/1.png")
    videos = [video for name in ("x", "y", "z.1") for video in find_videos(tmp_path / name)]
    output, result = Output(videos, "ctm", out := tmp_path / "out"), demo.recognize(SAMPLE)
    for video, _ in videos:
        output.check(video)
        output.put(video, result)
    assert {name: (out / name).read_text().split()[-6] for name in listing(out)} == {
        **{f"{name}.ctm": name for name in ("a.mov", "a.mp4", "x/c", "y/c", "z.1")},
        "day/b.ctm": "b",
    }
    with pytest.raises(OptionError, match="appeared meanwhile"):
        output.put(videos[0].path, result)
    assert len(listing(out)) == 6


def test_what_would_be_invalid_is_refused_before_any_work(tmp_path):
    videos = find_videos(lay_out(tmp_path, "a b.mp4", "a_b.mp4"))
    for form, out, cause in [
        ("vtt", None, "give --out"),
        ("ctm", None, "both be named a_b.mp4"),
        ("srt", tmp_path / "a b.mp4", "is a file"),
    ]:
        with pytest.raises(OptionError, match=cause):
            Output(videos, form, out)
    with pytest.raises(OptionError, match="needs a video file"):
        Output([], "eaf", None).check(tmp_path)


def test_a_second_run_does_only_what_is_missing_and_overwrites_nothing(tmp_path):
    lay_out(tmp_path, "in/a.mp4", "in/day/b.mp4", content=SAMPLE.read_bytes())
    shutil.copy(SAMPLES / "cross-snip-wave-peek-clap.mp4", tmp_path / "in" / "a long one.mp4")
    # Reading this video would fail.
    lay_out(tmp_path, "in/kept.mp4", "out/kept.srt", content=b"mine")
    command = ["recognize", "in", "in/a.mp4", "--model", "demo", "--format", "srt", "--out", "out"]
    first = run(*command, "--max-seconds", 5, cwd=tmp_path, status=1)
    assert "failed:\n  in/a long one.mp4: the video is longer than the limit of 5" in first.stderr
    assert listing(tmp_path / "out") == ["a.srt", "day/b.srt", "kept.srt"]
    assert SAMPLE_TEXT in (tmp_path / "out/day/b.srt").read_text()
    second = run(*command, cwd=tmp_path)
    assert second.stderr.endswith("1 recognised, 3 skipped, 0 failed\n")
    assert (tmp_path / "out/kept.srt").read_text() == "mine"
    assert first.stdout == second.stdout == ""


def test_progress_on_a_terminal_leaves_a_ctm_that_scores(tmp_path, monkeypatch):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    lay_out(tmp_path, "in/[b]a.mp4", "in/b c.mp4", content=SAMPLE.read_bytes())
    done = run("recognize", "in", "--model", "demo", "--format", "ctm", cwd=tmp_path)
    assert "video 2 of 2" in done.stderr
    assert "[b]a.mp4 0:04" in done.stderr
    (tmp_path / "h.ctm").write_text(done.stdout)
    rows = f"video,glosses\nin/[b]a.mp4,{SAMPLE_TEXT}\nin/b c.mp4,WAVE CLAP RISE PEEK\n"
    (tmp_path / "m.csv").write_text(rows)
    assert json.loads(run("score", "m.csv", "h.ctm", "--json", cwd=tmp_path).stdout)["wer"] == 12.5


def test_a_corrected_eaf_becomes_a_corpus(tmp_path):
    names = ["in/a.mp4", "in/day 2/é [50%20] #1.mp4"]
    lay_out(tmp_path, *names, content=SAMPLE.read_bytes())
    shutil.copy(SAMPLES / "peek-circle-circle-drop.mp4", tmp_path / names[1])
    command = ["recognize", "in", "--model", "demo", "--format", "eaf", "--out", "notes"]
    following = run(*command, cwd=tmp_path).stderr.partition("Next: signgloss ")[2]
    eaf = tmp_path / "notes" / "a.eaf"
    eaf.write_text(eaf.read_text().replace(">CLAP<", ">&lt;b&gt;<"))
    run(*following.split(), "--checked", "notes/day 2", cwd=tmp_path)
    train, dev = (read_manifest(tmp_path / "corpus" / name) for name in ("train.csv", "dev.csv"))
    assert (len(train), len(dev)) == (1, 1)
    assert {row.video.resolve(): " ".join(row.glosses) for row in (*train, *dev)} == {
        Path(tmp_path, names[0]): "WAVE <b> RISE DROP",
        Path(tmp_path, names[1]): "PEEK CIRCLE CIRCLE DROP",
    }


def test_phoenix_frame_folders_go_by_their_sentences_id(tmp_path):
    for name in ("a", "b"):
        (tmp_path / name).mkdir()
        write_frames(tmp_path / name / "1", pictures_of(SAMPLE)[:14])
    given = [tmp_path], [tmp_path / "a", tmp_path / "b/1"]
    for folders in given:
        lines = run("recognize", *folders, "--model", "demo", "--format", "ctm").stdout.splitlines()
        assert {line.split()[0] for line in lines} - {";;"} == {"a", "b"}
