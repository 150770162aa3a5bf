"""Evaluating with real models, here and through the real server."""

import errno
import hashlib
import json
import os
import shutil
from contextlib import suppress
from pathlib import Path

import av
import numpy as np
import pytest
from support import SAMPLE, SAMPLES, pictures_of, run, write_frames

import signgloss
from signgloss import CorpusError, OptionError, Recognizer, Result
from signgloss.corpus.manifest import read_manifest
from signgloss.evaluation.batch import evaluate
from signgloss.evaluation.scored import score_side
from signgloss.evaluation.sides import read_side
from signgloss.evaluation.summary import total
from signgloss.evaluation.wer import Counts
from signgloss.options import Options

OTHER = SAMPLES / "peek-circle-circle-drop.mp4"
ROWS = "video,glosses,end\na.mp4,WAVE CLAP RISE DROP\nb.mp4,PEEK CIRCLE CIRCLE DROP\n"


@pytest.fixture
def manifest(tmp_path):
    shutil.copy(SAMPLE, tmp_path / "a.mp4")
    shutil.copy(OTHER, tmp_path / "b.mp4")
    (tmp_path / "m.csv").write_text(ROWS)
    return tmp_path / "m.csv"


@pytest.fixture
def results(tmp_path):
    return tmp_path / "results.jsonl"


@pytest.fixture
def resume(demo, manifest, results):
    """Evaluate into `results`, and hold what score reads there to the same counts."""

    def resume(recognizer=demo, **keywords):
        sentences = read_manifest(manifest)
        done = evaluate(recognizer, sentences, results=results, **keywords)
        assert total(score_side(read_side(manifest), read_side(results), "plain")) == done.counts
        assert done.resumed + len(done.latencies) + len(done.failures) == len(sentences)
        return done

    return resume


@pytest.fixture(scope="module")
def both_precisions(tmp_path_factory):
    """The demo model, with its one encoder also under the name of the other."""
    folder = tmp_path_factory.mktemp("both") / "model"
    shutil.copytree(Path(signgloss.__file__).parent / "model/builtin/demo", folder)
    shutil.copy(folder / "encoder.int8.onnx", folder / "encoder.fp32.onnx")
    card = json.loads((folder / "model.json").read_text())
    card["checksums"]["encoder.fp32.onnx"] = card["checksums"]["encoder.int8.onnx"]
    (folder / "model.json").write_text(json.dumps(card))
    return folder


def test_evaluate_counts_errors_and_a_failed_clip_as_deleted(url, demo, manifest, results):
    manifest.write_text("video,glosses\na.mp4,WAVE PEEK RISE\ngone.mp4,WAVE CLAP\n")
    command = ["evaluate", manifest, "--model", "demo", "--results", results]
    done = run(*command, "--url", url, "--json", status=1)
    figures = json.loads(done.stdout)
    expected = {"words": 5, "substitutions": 1, "deletions": 2, "insertions": 1, "wer": 80}
    assert figures.items() >= (expected | {"failed": 1, "sentences": 2, "uncertain": 0}).items()
    assert figures["model"] == {"name": "demo", "version": demo.info.version}
    assert figures["decoding"]["alpha"] == demo.info.alpha
    assert 0 < figures["latency"]["p50"] <= figures["latency"]["max"]
    assert "m.csv, row 3" in done.stderr

    report = manifest.with_name("page.html")
    text = run(*command, "--report", report, status=1).stdout
    for part in ("WER 80.0%", f"demo {demo.info.version}, int8", "beam_width=10", "1 resumed"):
        assert part in text
        assert part in report.read_text(encoding="utf-8")

    scored = run("score", manifest, results, "--json")
    assert json.loads(scored.stdout).items() < figures.items()
    assert "1 of 2 failed and count as deleted: gone.mp4" in scored.stderr


def test_score_reads_what_recognize_prints(manifest, results):
    command = ["recognize", "b.mp4", "a.mp4", "--model", "demo", "--format", "json"]
    results.write_text(run(*command, cwd=manifest.parent).stdout)
    assert total(score_side(read_side(manifest), read_side(results), "plain")) == Counts(8)


def test_a_failed_clip_is_deleted_under_any_protocol_and_tried_again(resume, demo, manifest):
    manifest.with_name("a.mp4").write_bytes(b"")
    official = evaluate(demo, read_manifest(manifest), protocol="phoenix2014t")
    assert official.counts == Counts(8, deletions=4 + 1)
    assert len(resume().failures) == 1
    assert resume().resumed == 1
    shutil.copy(SAMPLE, manifest.with_name("a.mp4"))
    assert resume().counts == Counts(8)


def test_a_line_cut_by_a_kill_is_recognised_again(resume, manifest, results):
    resume()
    whole = results.read_bytes()
    results.write_bytes(whole[:-40])
    scored = score_side(read_side(manifest), read_side(results), "plain")
    assert sum(each.missing for each in scored) == 1
    assert resume().resumed == 1
    assert results.read_bytes() == whole
    results.write_bytes(whole.replace(b"}\n", b"\n", 2).replace(b"\n", b"}\n", 1))
    with pytest.raises(CorpusError, match="line 2 is not one whole result"):
        resume()


def test_only_a_changed_video_or_excerpt_is_recognised_again(resume, manifest):
    assert resume().counts == Counts(8)
    manifest.write_text(ROWS.replace("WAVE", "SNIP"))
    relabelled = resume()
    assert (relabelled.resumed, relabelled.counts) == (2, Counts(8, 1))
    manifest.write_text(ROWS.replace("RISE DROP", "RISE DROP,2"))
    shortened = resume()
    assert shortened.resumed == 1
    assert shortened.counts.deletions
    manifest.write_text(ROWS)
    assert resume().resumed == 2
    shutil.copy(SAMPLES / "cross-snip-wave-peek-clap.mp4", manifest.with_name("a.mp4"))
    replaced = resume()
    assert replaced.resumed == 1
    assert replaced.counts.errors


def test_a_folder_of_frames_with_a_crop_resumes_until_a_frame_changes(resume, manifest):
    frames = write_frames(manifest.with_name("frames"), pictures_of(SAMPLE)[:8])
    manifest.write_text('video,glosses,crop,fps\nframes,WAVE,"0,0,150,150",10\n')
    assert [resume().resumed, resume().resumed] == [0, 1]
    shutil.copy(frames / "frame1.png", frames / "frame8.png")
    assert resume().resumed == 0


def test_another_system_never_adds_to_saved_results(resume, results, both_precisions):
    model = Recognizer(both_precisions, device="cpu")
    resume(model)
    saved = results.read_bytes()
    with pytest.raises(OptionError, match=f"version was {model.info.version} and is now"):
        resume()
    with pytest.raises(OptionError, match="precision was int8 and is now fp32"):
        resume(Recognizer(both_precisions, device="cpu", precision="fp32"))
    with pytest.raises(OptionError, match="beam_width was 10 and is now 20"):
        resume(model, options=Options(beam_width=20))
    assert results.read_bytes() == saved


@pytest.mark.parametrize("content", [ROWS.encode(), b'{"format": 1}\n', b"\xff\0", b"\n"])
def test_a_file_of_another_kind_is_left_alone(resume, results, content):
    results.write_bytes(content)
    with pytest.raises(OptionError, match="not a results file"):
        resume()
    assert results.read_bytes() == content


def test_exact_is_fp32_without_a_language_model(manifest, both_precisions, url):
    command = ["evaluate", manifest, "--exact", "--json"]
    figures = json.loads(run(*command, "--model", both_precisions).stdout)
    assert figures["precision"] == "fp32"
    assert figures["decoding"].items() >= {"alpha": 0, "beta": 0}.items()
    assert "the built-in models" in run(*command, status=1).stderr
    assert "--precision fp32" in run(*command, "--url", url, status=1).stderr
    assert "takes no --alpha" in run(*command, "--alpha", 1, status=1).stderr


@pytest.mark.parametrize("failing", range(4))
def test_a_disk_that_fails_for_a_moment_loses_no_result(
    resume, demo, manifest, results, monkeypatch, failing
):
    resume()
    saved, calls, stat = results.read_bytes(), [], os.stat

    def stat_or_fail(path, **options):
        calls.extend([path] if path == results else [])
        if path == results and len(calls) == failing + 1:
            raise OSError(errno.EIO, "Input/output error")
        return stat(path, **options)

    monkeypatch.setattr(os, "stat", stat_or_fail)
    with suppress(OSError):
        assert evaluate(demo, read_manifest(manifest), results=results).resumed == 2
    assert results.read_bytes() == saved


def start_late(path, seconds):
    """The sample, with sound that starts earlier than its picture."""
    with av.open(SAMPLE) as source, av.open(path, "w") as target:
        picture = target.add_stream_from_template(source.streams.video[0])
        sound = target.add_stream("pcm_s16le", 8000, layout="mono")
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 800), np.int16), "s16", "mono")
        silence.sample_rate, silence.pts = 8000, 0
        target.mux(sound.encode(silence))
        for packet in source.demux(video=0):
            if packet.size:
                ticks = round(seconds / packet.time_base)
                packet.pts, packet.dts = packet.pts + ticks, packet.dts + ticks
                packet.stream = picture
                target.mux(packet)


def test_an_answer_on_the_first_releases_clock_is_kept_only_for_the_same_frames(
    resume, demo, manifest, results
):
    rows = "video,glosses,start\n{0},WAVE CLAP RISE DROP,\n{0},WAVE CLAP RISE DROP,2.5\n"
    manifest.write_text(rows.format("a.mp4"))
    assert resume().counts.deletions
    # Release 0.2.0 gave the late copy these very answers, and saved them under these names.
    start_late(late := manifest.with_name("late.mkv"), 3)
    header, *lines = map(json.loads, results.read_text().splitlines())
    for line in lines:
        content = hashlib.sha256(late.read_bytes()).digest() + json.dumps(line["excerpt"]).encode()
        line["fingerprint"] = hashlib.sha256(content).hexdigest()[:32]
    results.write_text("".join(json.dumps(line) + "\n" for line in (header, *lines)))
    manifest.write_text(rows.format(late.name))
    for resumed in (1, 2):
        done = resume()
        assert (done.resumed, done.counts) == (resumed, Counts(8))
        kept = Result.model_validate_json(results.read_text().splitlines()[-2])
        now = demo.recognize(late)
        assert (kept.duration, kept.segments) == (now.duration, now.segments)


def test_released_results_resume(data, tmp_path):
    released = data / "released/0.2.0"
    results = shutil.copyfile(released / "results.jsonl", tmp_path / "results.jsonl")
    model = Recognizer(released / "model", device="cpu")
    sentences = read_manifest(released / "corpus/test.csv")
    assert evaluate(model, sentences, results=results).resumed == 2
