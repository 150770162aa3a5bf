import errno
import json
import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from support import (
    SAMPLE,
    SAMPLE_TEXT,
    SAMPLES,
    changed_demo,
    pictures_of,
    run,
    write_frames,
    write_video,
)

from signgloss import OptionError, Recognizer, Result
from signgloss.cli import main
from signgloss.cli.recognize.origins import RECORD
from signgloss.cli.recognize.output import Output
from signgloss.cli.recognize.videos import find_videos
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
    return sorted(p.relative_to(folder).as_posix() for p in folder.rglob("*") if shown(p))


def shown(path):
    return path.is_file() and path.name != RECORD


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
    command = ["recognize", "in", "in/a.mp4", "--model", "demo", "--format", "srt", "--out", "out"]
    first = run(*command, "--max-seconds", 5, cwd=tmp_path, status=1)
    assert "failed:\n  in/a long one.mp4: the video is longer than the limit of 5" in first.stderr
    assert listing(tmp_path / "out") == ["a.srt", "day/b.srt"]
    assert SAMPLE_TEXT in (tmp_path / "out/day/b.srt").read_text()
    (tmp_path / "out/a.srt").write_text("mine")
    second = run(*command, cwd=tmp_path)
    assert second.stderr.endswith("1 recognised, 2 skipped, 0 failed\n")
    assert (tmp_path / "out/a.srt").read_text() == "mine"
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
        command = ["recognize", *folders, "--model", "demo", "--format", "ctm", "--fps", 10]
        lines = run(*command).stdout.splitlines()
        assert {line.split()[0] for line in lines} - {";;"} == {"a", "b"}


@pytest.fixture
def command(tmp_path, monkeypatch, capfd):
    """Run in this process, where faults can be made. Gives the status and standard error."""
    monkeypatch.chdir(tmp_path)

    def command(*arguments):
        monkeypatch.setattr(sys, "argv", ["signgloss", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, capfd.readouterr().err

    return command


@pytest.fixture
def recognize(command, tmp_path):
    lay_out(tmp_path, "in/a.mp4", content=SAMPLE.read_bytes())
    return lambda *options: command("recognize", "in", "--model", "demo", "--out", "out", *options)


def failing(error):
    def fail(*_, **__):
        raise error

    return fail


def test_a_stale_file_is_named_and_left_alone(recognize, tmp_path):
    assert recognize()[0] == 0
    written = Path("out/a.txt").read_bytes()
    for options, cause in [
        (["--model", changed_demo(tmp_path / "other")], "version was"),
        (["--beta", 3], "is now 3.0"),
        (["--crop", "0,0,99,99"], "crop was None and is now 0,0,99,99"),
    ]:
        status, said = recognize(*options)
        assert (status, "out/a.txt was left as it is" in said, cause in said) == (1, True, True)
    assert recognize("--fps", 50, "--max-seconds", 99)[0] == 0
    # Neither its size nor its modification time gives this one away.
    video = Path("in/a.mp4")
    before = video.stat()
    video.write_bytes(video.read_bytes()[::-1])
    os.utime(video, ns=(before.st_atime_ns, before.st_mtime_ns))
    status, said = recognize()
    assert (status, "the video has changed" in said) == (1, True)
    assert Path("out/a.txt").read_bytes() == written


def test_a_corrected_file_is_skipped_after_both_folders_move(recognize, tmp_path, monkeypatch):
    recognize()
    Path("out/a.txt").write_text("corrected")
    for name in ("in", "out"):
        shutil.copytree(name, f"moved/{name}", copy_function=shutil.copy)
    monkeypatch.chdir("moved")
    monkeypatch.setattr(Recognizer, "recognize", failing(AssertionError))
    assert recognize() == (0, "skipped in/a.mp4: out/a.txt is up to date\n")
    monkeypatch.setattr("signgloss.cli.recognize.origins.digest", failing(AssertionError))
    assert recognize()[0] == 0


def test_a_folder_of_frames_goes_stale_by_a_frame_or_its_rate(command, tmp_path):
    frames = write_frames(tmp_path / "frames", pictures_of(SAMPLE)[:8])
    given = ["recognize", frames, "--model", "demo", "--out", "out", "--fps"]
    assert command(*given, 10)[0] == 0
    (frames / ".DS_Store").write_text("left by a file manager")
    assert [command(*given, fps)[0] for fps in (10, 25)] == [0, 1]
    shutil.copy(frames / "frame1.png", frames / "frame8.png")
    assert command(*given, 10)[0] == 1


@pytest.mark.parametrize("form", ["text", "json", "vtt", "srt", "eaf", "ctm"])
def test_a_file_of_unknown_origin_must_hold_todays_result(command, recognize, form):
    Path("in").rename("old")
    command("recognize", "old", "--model", "demo", "--out", "out", "--format", form)
    Path("old").rename("in")
    record = Path("out", RECORD)
    record.write_bytes(record.read_bytes()[:-9])
    assert recognize("--format", form)[0] == 0
    (file,) = Path("out").glob("a.*")
    file.write_text(corrected := file.read_text().replace("CLAP", "SNIP"))
    assert recognize("--format", form)[0] == 0
    record.unlink()
    status, said = recognize("--format", form)
    assert (status, f"{file} was left" in said, "origin is unknown" in said) == (1, True, True)
    assert recognize("--format", form, "--accept-existing")[0] == 0
    assert recognize("--format", form)[0] == 0
    assert file.read_text() == corrected


def test_a_disk_that_fails_for_a_moment_gets_nothing_overwritten(tmp_path, demo, monkeypatch):
    (video,) = videos = find_videos(SAMPLE)
    output, result = Output(videos, "srt", tmp_path), demo.recognize(SAMPLE)
    with monkeypatch.context() as disk:
        for name in ("link", "stat", "lstat"):
            disk.setattr(os, name, failing(OSError(errno.EIO, "Input/output error")))
        output.put(video.path, result)
        output.file(video.path).write_text(mine := output.file(video.path).read_text() + "mine")
        with pytest.raises(OptionError, match="left as it is"):
            output.put(video.path, result)
    assert SAMPLE_TEXT in mine
    assert [path.read_text() for path in tmp_path.iterdir()] == [mine]


def test_every_video_in_a_folder_is_found_or_named(tmp_path, capfd):
    names = ["MOV001.MOD", "VTS_01_1.VOB", "a.asf", "AVSEQ01.DAT", "no suffix", "a.mp4.bak"]
    lay_out(tmp_path, *names, ".a.mp4", ".old/a.mp4", "made/a.mp4", content=SAMPLE.read_bytes())
    lay_out(tmp_path, "MOV001.MOI", "VIDEO_TS.IFO", "made/corpus.json", "tape.dv", content=b"{}")
    write_video(tmp_path / "b.gif", pictures_of(SAMPLE)[:3], codec="gif", pix_fmt="rgb8")
    os.mkfifo(tmp_path / "pipe")
    found = {video.path.name for video in find_videos(tmp_path)}
    assert found == {*names, "b.gif", "tape.dv"}
    named = ", ".join(str(tmp_path / name) for name in (".a.mp4", ".old", "made"))
    assert capfd.readouterr().err.endswith(f"only when named: {named}\n")


def test_a_gif_among_frames_does_not_hide_them(tmp_path):
    frames = write_frames(tmp_path / "frames", pictures := pictures_of(SAMPLE)[:3])
    gif = write_video(frames / "preview.gif", pictures, codec="gif", pix_fmt="rgb8")
    assert [video.path for video in find_videos(frames)] == [frames, gif]


def test_each_limit_names_its_option(command, recognize):
    Path("m.csv").write_text("video,glosses\nin/a.mp4,WAVE\n")
    for option in ("--max-seconds", "--max-pixels"):
        evaluated = command("evaluate", "m.csv", "--model", "demo", option, 2)
        for status, said in (recognize(option, 2), evaluated):
            assert (status, f"; {option} raises it\n" in said) == (1, True)
        assert recognize(option, 0) == (1, f"error: {option} must be more than 0\n")


def test_a_lack_of_memory_is_said_in_words(command, recognize, monkeypatch):
    Path("m.csv").write_text("video,glosses\nin/a.mp4,WAVE\n")
    monkeypatch.setattr(Recognizer, "recognize", failing(MemoryError()))
    for status, said in (recognize(), command("evaluate", "m.csv", "--model", "demo")):
        assert (status, "there is not enough memory" in said) == (1, True)


@pytest.mark.parametrize("console", ["ascii", "utf-8"])
def test_names_and_glosses_that_the_console_cannot_show(tmp_path, console):
    folder = lay_out(tmp_path / os.fsdecode(b"caf\xe9"), "妈.mp4", content=SAMPLE.read_bytes())
    (manifest := folder / "m.csv").write_text("video,signer,glosses\n妈.mp4,é😀,妈\n", "utf-8")
    on_it = {"env": os.environ | {"PYTHONIOENCODING": f"{console}:strict"}, "encoding": "utf-8"}
    shown = run("recognize", folder, "--model", "demo", **on_it).stdout
    assert f"{'妈'.encode(console, 'backslashreplace').decode()}.mp4: {SAMPLE_TEXT}" in shown
    results = folder / "results.jsonl"
    model = changed_demo(folder / folder.name, description="")
    run("evaluate", manifest, "--model", model, "--results", results, **on_it)
    scored = json.loads(run("score", manifest, results, "--json", **on_it).stdout)
    assert scored["signers"]["é😀"]["words"] == 1


def test_a_file_is_up_to_date_whether_the_model_runs_here_or_is_served(recognize, url):
    assert recognize("--url", url)[0] == 0
    assert recognize("--device", "cpu") == (0, "skipped in/a.mp4: out/a.txt is up to date\n")
    assert recognize("--url", url, "--top-k", 1)[0] == 1
