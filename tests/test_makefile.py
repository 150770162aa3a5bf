"""How `make` comes by the right Python, on machines that are made up of a PATH."""

import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.specifiers import SpecifierSet

ROOT = Path(__file__).parents[1]
VERSION = (ROOT / ".python-version").read_text().strip()
# The real interpreter, except that its environments get a pip that only notes what it was asked.
RIGHT = f"""
[ "$2" = venv ] || exec "{sys.executable}" "$@"
"{sys.executable}" -m venv --without-pip "$3"
echo 'import sys; print(*sys.argv[1:], file=open("installs", "a"))' \\
  >"$3/lib/python{VERSION}/site-packages/pip.py"
cp "$0" "$3/bin/pip"
"""
NEWER, OLDER, DEAD_SHIM = "echo 3.15", "echo 3.11", "exit 127"
INSTALL = "install --quiet --editable .[cpu]\n"


def program(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


@pytest.fixture
def clone(tmp_path):
    if not shutil.which("make"):
        pytest.skip("needs make")
    (folder := tmp_path / "my clone").joinpath("scripts").mkdir(parents=True)
    for name in ("Makefile", "pyproject.toml", ".python-version", "scripts/make_venv.sh"):
        shutil.copy(ROOT / name, folder / name)
    program(tmp_path / "bin/python3", NEWER)
    for name in ("bash", "cat", "cp", "dirname", "ls", "make", "mktemp", "mv", "touch"):
        (tmp_path / "bin" / name).symlink_to(shutil.which(name))
    return folder


def make(clone, *settings, status=0):
    path = f"{clone.parent}/shims:{clone.parent}/bin"
    command = ["make", ".venv/serving", *settings]
    done = subprocess.run(command, cwd=clone, env={"PATH": path}, capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done.stderr


def test_the_package_admits_this_python_alone():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    versions = [f"3.{minor}" for minor in range(10, 20)]
    assert list(SpecifierSet(project["requires-python"]).filter(versions)) == [VERSION]


@pytest.mark.parametrize("holder", [f"python{VERSION}", "python3", "pyenv", "uv"])
def test_python_is_found_behind_a_dead_shim_and_installed_into_once(clone, tmp_path, holder):
    program(tmp_path / f"shims/python{VERSION}", DEAD_SHIM)
    elsewhere = program(tmp_path / "else where/python", RIGHT)
    program(tmp_path / "bin" / holder, RIGHT if "python" in holder else f"echo '{elsewhere}'")
    make(clone)
    make(clone)
    assert f"version = {VERSION}." in (clone / ".venv/pyvenv.cfg").read_text()
    assert (clone / "installs").read_text() == INSTALL


def test_without_it_make_says_how_to_get_it_and_changes_nothing(clone):
    old = program(clone / ".venv/bin/python", OLDER)
    said = make(clone, status=2)
    assert f"needs Python {VERSION}" in said
    assert f"uv python install {VERSION}" in said
    assert old.exists()


def test_a_named_python_is_used_or_refused_and_never_replaced(clone, tmp_path):
    right = program(tmp_path / f"bin/python{VERSION}", RIGHT)
    assert "PYTHON=python3 is not one" in make(clone, "PYTHON=python3", status=2)
    make(clone, f"PYTHON={right.rename(tmp_path / 'hidden')}")
    assert (clone / "installs").read_text() == INSTALL


@pytest.mark.parametrize("python", [OLDER, NEWER, DEAD_SHIM])
def test_another_venv_is_set_aside_however_fresh_it_looks(clone, tmp_path, python):
    program(tmp_path / f"bin/python{VERSION}", RIGHT)
    program(clone / ".venv/bin/python", python)
    for name in ("pyvenv.cfg", "serving", "mine"):
        (clone / ".venv" / name).touch()
    said = make(clone)
    (kept,) = clone.glob(".venv.old-*/venv/mine")
    assert kept.parents[1].name in said
    assert (clone / "installs").read_text() == INSTALL
