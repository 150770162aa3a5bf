"""Getting the pretrained networks, and converting them."""

import os
import shutil
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import numpy as np
import onnx
import pytest

from signgloss.errors import TrainingError
from signgloss.model.engine.runtime import open_session
from signgloss.model.features.hands import GRAPHS
from signgloss.training.landmarks import landmark_files, pretrained
from signgloss.training.landmarks.pretrained import NOTICE, SOURCES

FOLDER = os.environ.get("SIGNGLOSS_LANDMARKS")
needs_networks = pytest.mark.skipif(
    not FOLDER, reason="needs the landmark networks: set SIGNGLOSS_LANDMARKS"
)
FIRST = next(iter(SOURCES.values()))


class Host(ThreadingHTTPServer):
    """Serves a folder on loopback, and lists what was asked for."""

    def __init__(self, folder):
        self.folder, self.requests = folder, []

        class Handler(SimpleHTTPRequestHandler):
            def log_request(self, *_):
                self.server.requests.append(self.path)

        super().__init__(("127.0.0.1", 0), partial(Handler, directory=folder))
        self.url = f"http://127.0.0.1:{self.server_port}"


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.delenv("SIGNGLOSS_LANDMARKS", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(pretrained, "user_cache_path", lambda *_, **__: tmp_path / "cache")
    return tmp_path / "cache" / "landmarks"


@pytest.fixture
def host(tmp_path, cache):
    (tmp_path / "host").mkdir()
    with Host(tmp_path / "host") as server:
        Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def files():
    return landmark_files()


@needs_networks
def test_each_network_is_downloaded_once_and_again_if_damaged(files, host, cache):
    shutil.copytree(FOLDER, host.folder, dirs_exist_ok=True)
    assert landmark_files(host.url) == files
    assert host.requests == [source.url("") for source in SOURCES.values()]
    (cache / FIRST.name).write_bytes(b"cut short")
    assert landmark_files(host.url) == files
    assert host.requests[len(SOURCES) :] == [FIRST.url("")]


def test_a_download_with_the_wrong_checksum_is_not_kept(host, cache):
    (host.folder / FIRST.name).write_text("<p>Please log in to the hotel's network")
    with pytest.raises(TrainingError, match="checksum is wrong"):
        landmark_files(host.url)
    assert not list(cache.glob("*.tflite"))


def test_a_refusal_is_named(host):
    with pytest.raises(TrainingError, match=f"{FIRST.name} cannot be downloaded: HTTP status 404"):
        landmark_files(host.url)


def test_without_a_network_the_error_says_how_to_get_every_file(host):
    host.shutdown()
    host.server_close()
    with pytest.raises(TrainingError, match="set SIGNGLOSS_LANDMARKS to that folder") as error:
        landmark_files(host.url)
    for source in SOURCES.values():
        assert f"curl -o {source.name} '{source.url(host.url)}'" in str(error.value)


def test_a_cache_that_cannot_be_written_is_named(host, cache):
    cache.parent.write_text("a file")
    with pytest.raises(TrainingError, match="cannot be kept in"):
        landmark_files(host.url)


@pytest.mark.parametrize(("content", "cause"), [(None, "cannot be read"), (b"", "checksum")])
def test_a_wrong_folder_is_named_and_nothing_is_downloaded(
    host, tmp_path, monkeypatch, content, cause
):
    monkeypatch.setenv("SIGNGLOSS_LANDMARKS", str(tmp_path))
    if content is not None:
        (tmp_path / FIRST.name).write_bytes(content)
    with pytest.raises(TrainingError, match=f"{FIRST.name} .*{cause}"):
        landmark_files(host.url)
    assert not host.requests


@needs_networks
def test_the_files_are_the_graphs_and_their_licence(files):
    assert set(files) == {*GRAPHS, NOTICE}
    notice = files[NOTICE].decode()
    assert "The MediaPipe Authors" in notice
    assert notice.endswith((Path(__file__).parents[2] / "LICENSE").read_text())


@needs_networks
@pytest.mark.parametrize("name", GRAPHS)
def test_a_graph_is_valid_and_runs_at_its_one_shape(files, name):
    onnx.checker.check_model(files[name], full_check=True)
    session = open_session(files[name], "cpu")
    (source,) = session.get_inputs()
    (output,) = session.run(None, {source.name: np.zeros(source.shape, np.float32)})
    assert list(output.shape) == session.get_outputs()[0].shape
