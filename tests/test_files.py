"""A folder is written whole or not at all."""

from pathlib import Path

import pytest

from signgloss import CorpusError, files
from signgloss.files import staged_folder


def write(out, name, meanwhile=lambda: None, **options):
    with staged_folder(out, CorpusError, **options) as folder:
        (folder / name).touch()
        meanwhile()


def listing(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*"))


def interrupt():
    raise KeyboardInterrupt


@pytest.fixture(params=["this system", "two renames"])
def out(request, tmp_path, monkeypatch):
    if request.param == "two renames":
        monkeypatch.setattr(files.ctypes, "CDLL", lambda _: None)
    write(tmp_path / "out", "old")
    return tmp_path / "out"


def test_a_folder_is_replaced_only_when_asked_and_only_by_a_whole_one(out, tmp_path):
    with pytest.raises(CorpusError, match="already exists"):
        write(out, "new")
    with pytest.raises(KeyboardInterrupt):
        write(out, "new", interrupt, replace=True)
    assert listing(tmp_path) == ["out", "out/old"]
    write(out, "new", replace=True)
    assert listing(tmp_path) == ["out", "out/new"]


def test_a_folder_that_appears_meanwhile_is_left_alone(tmp_path):
    with pytest.raises(CorpusError, match="already exists"):
        write(tmp_path / "out", "new", (tmp_path / "out").mkdir)
    assert listing(tmp_path) == ["out"]


def test_the_old_folder_is_put_back_if_the_second_rename_fails(tmp_path, monkeypatch):
    def rename(self, target):
        if (self / "new").exists():
            raise OSError("the disk failed")
        return real(self, target)

    write(tmp_path / "out", "old")
    real = Path.rename
    monkeypatch.setattr(files.ctypes, "CDLL", lambda _: None)
    monkeypatch.setattr(Path, "rename", rename)
    with pytest.raises(OSError, match="the disk failed"):
        write(tmp_path / "out", "new", replace=True)
    assert listing(tmp_path) == ["out", "out/old"]


def test_a_staged_folder_has_the_usual_permissions(tmp_path):
    write(tmp_path / "out", "new")
    (tmp_path / "plain").mkdir()
    assert (tmp_path / "out").stat().st_mode == (tmp_path / "plain").stat().st_mode
