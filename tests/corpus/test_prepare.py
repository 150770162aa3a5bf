"""The writer that every importer shares."""

import errno
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import SAMPLE, counting, write_video

from signgloss import CorpusError
from signgloss.corpus.info import CorpusInfo, read_protocol
from signgloss.corpus.manifest import read_manifest
from signgloss.corpus.prepare import writer
from signgloss.corpus.prepare.draft import Entry, Length
from signgloss.corpus.prepare.folders import files_under, find_release
from signgloss.corpus.prepare.lengths import file_length
from signgloss.corpus.prepare.splits import assign_splits


def two_sentences(draft):
    for split in ("train", "dev"):
        draft.add(split, Entry(split, SAMPLE, ("A",), "", Length(10, 1)))


def test_an_existing_folder_is_never_touched(tmp_path):
    (tmp_path / "train.csv").write_text("mine")
    with pytest.raises(CorpusError, match="already exists"):
        writer.prepare(two_sentences, tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_an_interrupted_import_leaves_nothing(tmp_path):
    def interrupted(draft):
        (draft.folder / "half.mp4").touch()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        writer.prepare(interrupted, tmp_path / "corpus")
    assert not list(tmp_path.iterdir())


def test_paths_are_relative_and_hold_through_a_linked_folder(tmp_path):
    (tmp_path / "a/b/c").mkdir(parents=True)
    (tmp_path / "link").symlink_to(tmp_path / "a/b/c")
    writer.prepare(two_sentences, tmp_path / "link/corpus")
    manifest = tmp_path / "link/corpus/train.csv"
    assert not Path(manifest.read_text().splitlines()[1].split(",")[1]).is_absolute()
    assert read_manifest(manifest)[0].video.samefile(SAMPLE)


def test_the_log_has_what_the_screen_leaves_off(tmp_path):
    def lossy(draft):
        two_sentences(draft)
        for number in range(100):
            draft.leave_out(number, "broken")

    draft = writer.prepare(lossy, tmp_path / "corpus")
    assert "left out: (60 more)" in writer.remarks(draft)
    assert (tmp_path / "corpus/prepare.log").read_text().count("broken") == 100


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_length_with_and_without_an_index(tmp_path, name):
    assert file_length(write_video(tmp_path / name, counting(25))) == (25, pytest.approx(2.5))


@given(st.dictionaries(st.text(max_size=3), st.sets(st.sampled_from("ABCDE"))), st.integers())
def test_a_split_keeps_every_gloss_in_train(groups, seed):
    splits = assign_splits(groups, seed)
    trained = {gloss for name in groups if splits[name] == "train" for gloss in groups[name]}
    assert trained == set().union(*groups.values())
    assert "dev" in splits.values() or "test" not in splits.values()


def test_importers_need_only_the_base_install():
    script = """
import importlib, pkgutil, sys
sys.modules.update(dict.fromkeys(["torch", "PIL", "onnxruntime", "pympi"]))
import signgloss.cli, signgloss.corpus.prepare as package
for module in pkgutil.walk_packages(package.__path__, package.__name__ + "."):
    importlib.import_module(module.name)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("dev", "warning"),
    [("X Y", "all of the glosses in dev"), ("A X Y Y", "75% of the glosses in dev"), ("A X", None)],
)
def test_a_dev_split_that_train_does_not_know_is_named(tmp_path, dev, warning):
    def importer(draft):
        for split, glosses in {"train": "A B", "dev": dev}.items():
            draft.add(split, Entry(split, SAMPLE, tuple(glosses.split()), "", Length(10, 1)))

    notes = writer.prepare(importer, tmp_path / "corpus").notes
    expected = [f"{warning} are unknown to train (X, Y)"] if warning else []
    assert [note.partition(". ")[0] for note in notes] == expected


@pytest.mark.parametrize(
    ("failing", "look"),
    [
        ("corpus.json", lambda root: read_protocol(root / "corpus")),
        ("corpus.json", lambda root: list(files_under(root))),
        ("videos", lambda root: list(files_under(root))),
        ("corpus.json", lambda root: find_release(root, "corpus.json")),
        ("corpus", lambda root: writer.prepare(two_sentences, root / "corpus")),
    ],
)
def test_a_disk_error_is_not_taken_for_a_missing_file(tmp_path, monkeypatch, failing, look):
    for name in ("corpus", "videos"):
        (tmp_path / name).mkdir()
    CorpusInfo(protocol="phoenix2014").write(tmp_path / "corpus")
    real = os.stat

    def stat(path, **options):
        if Path(path).name == failing:
            raise OSError(errno.EIO, "Input/output error", path)
        return real(path, **options)

    with monkeypatch.context() as patch:
        patch.setattr(os, "stat", stat)
        with pytest.raises(OSError, match="Input/output error"):
            look(tmp_path)
