import os
from pathlib import Path

import pytest
from hypothesis import settings
from support import serving

from signgloss import Recognizer
from signgloss.cli.console import shown_progress
from signgloss.corpus.drawn.corpus import draw_corpus

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")


def pytest_collection_modifyitems(items):
    """The slowest files start first, or one worker would be left with them at the end."""
    items.sort(key=lambda item: item.path.parent.name != "training")


@pytest.fixture(scope="session")
def data():
    folder = os.environ.get("SIGNGLOSS_TEST_DATA")
    if not folder:
        pytest.skip("needs outside data: set SIGNGLOSS_TEST_DATA (see docs/development.md)")
    return Path(folder)


@pytest.fixture(scope="session")
def landmarks():
    if not os.environ.get("SIGNGLOSS_LANDMARKS"):
        pytest.skip("needs the landmark networks: set SIGNGLOSS_LANDMARKS")


@pytest.fixture(scope="session")
def demo():
    return Recognizer("demo", device="cpu")


@pytest.fixture(scope="session")
def url():
    """A real server with the built-in models."""
    with serving() as address:
        yield address


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    """Twelve drawn training sentences, and two each for dev and test. Copy it to change it."""
    folder = tmp_path_factory.mktemp("drawn") / "corpus"
    draw_corpus(folder, 12, 0)
    return folder


@pytest.fixture
def said(capsys):
    """A function that gives what has been said, as in a log, since it was last called."""
    with shown_progress(logged=True):
        yield lambda: capsys.readouterr().err
