"""deploy and rollback, and a service that follows them."""

import errno
import json
import os
import shutil
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from unittest.mock import Mock

import httpx
import pytest
from support import SAMPLE, SAMPLE_TEXT, SAMPLES, changed_demo, post, run, serving, slow_video, soon

from signgloss import Client, ModelError, OptionError, Recognizer
from signgloss.files import write_atomically
from signgloss.model.engine.runtime import has_cuda_build
from signgloss.model.folder import ModelFolder
from signgloss.service.models import Models
from signgloss.service.settings import Settings
from signgloss.service.store import Store


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "store")


def deploy(store, model, name="default"):
    store.deploy(folder := ModelFolder(model), name)
    return folder.id.version


def cut(path):
    path.write_bytes(path.read_bytes()[:-9])


def test_deploy_and_rollback_as_typed(store, tmp_path, demo):
    where, first = ["--store", store.path], demo.info.version
    done = run("deploy", "demo", *where)
    assert (done.stdout, done.stderr) == (
        f"default is now {first}\n",
        f"Next: signgloss serve {store.path}\n",
    )
    assert "no version before" in run("rollback", *where, status=1).stderr
    second = deploy(store, changed_demo(tmp_path / "second"))
    deploy(store, tmp_path / "second")
    assert run("rollback", *where).stdout == f"default is now {first}, in place of {second}\n"
    assert Recognizer(store.folder(second)).info.description == "second"


def test_check_refuses_a_worse_model_and_accepts_an_equal_one(store, tmp_path):
    options = ["--store", store.path, "--check", SAMPLES / "samples.csv"]
    current = deploy(store, "demo")
    assert "scores worse" in run("deploy", "isl-emergency", *options, status=1).stderr
    assert store.histories() == {"default": [current]}
    assert "WER 0.0%" in run("deploy", changed_demo(tmp_path / "equal"), *options).stderr
    assert store.current("default") != current


def test_what_is_refused_changes_nothing(store, tmp_path):
    damaged = changed_demo(tmp_path / "damaged")
    cut(damaged / "sequence.onnx")
    with pytest.raises(ModelError, match=r"sequence\.onnx is damaged"):
        deploy(store, damaged)
    checksums = ModelFolder("demo").card.checksums
    with pytest.raises(ModelError, match="not a file name"):
        deploy(store, changed_demo(tmp_path / "m", checksums=checksums | {"../outside": ""}))
    with pytest.raises(OptionError, match="a name is"):
        deploy(store, "demo", "a/b")
    with pytest.raises(ModelError, match="nothing has been deployed"):
        store.roll_back("default")
    assert not store.path.exists()
    with pytest.raises(ModelError, match="is not a store"):
        deploy(Store(damaged), "demo")


def test_rollback_refuses_a_damaged_version_and_deploying_it_again_repairs_it(store, tmp_path):
    first, second = deploy(store, "demo"), deploy(store, changed_demo(tmp_path / "second"))
    cut(store.folder(first) / "encoder.int8.onnx")
    with pytest.raises(ModelError, match="is damaged"):
        store.roll_back("default")
    deploy(store, "demo", "spare")
    assert store.roll_back("default") == (second, first)


def test_a_format_1_store_opens_and_a_newer_one_is_left_alone(store):
    store.path.mkdir()
    index = store.path / "store.json"
    index.write_text('{"format": 1, "models": {"b": ["0a1b2c3d"], "default": ["11", "22"]}}')
    assert list(store.histories().items()) == [("default", ["11", "22"]), ("b", ["0a1b2c3d"])]
    assert store.folder("22") == store.path / "versions/22"
    index.write_text('{"format": 2}')
    with pytest.raises(ModelError, match="upgrade signgloss"):
        deploy(store, "demo")
    assert index.read_text() == '{"format": 2}'


def test_a_deploy_stopped_at_any_write_leaves_whole_versions(store, tmp_path, monkeypatch):
    old, new = deploy(store, "demo"), changed_demo(tmp_path / "new")
    for allowed in count():
        monkeypatch.setattr(os, "fsync", Mock(side_effect=[*[None] * allowed, SystemExit]))
        try:
            deploy(store, new)
            break
        except SystemExit:
            current = store.current("default")
            assert Recognizer(store.folder(current)).info.version == current
    assert allowed > 10
    assert store.histories() == {"default": [old, ModelFolder(new).id.version]}


@contextmanager
def failing_once(turn, code):
    """The disk fails at one call, the `turn`th. Gives a list that then holds the error."""
    calls, raised = count(), []

    def flaky(real):
        def call(*arguments, **options):
            if next(calls) == turn:
                raised.append(OSError(code, os.strerror(code)))
                raise raised[0]
            return real(*arguments, **options)

        return call

    def answering_no(real):
        def call(path):
            with suppress(OSError):
                return flaky(real)(path)
            return False

        return call

    with pytest.MonkeyPatch.context() as patch:
        for name in ("stat", "scandir", "listdir", "mkdir", "rename", "replace", "fsync"):
            patch.setattr(os, name, flaky(getattr(os, name)))
        patch.setattr(Path, "open", flaky(Path.open))
        for name in ("exists", "isdir", "isfile"):
            patch.setattr(os.path, name, answering_no(getattr(os.path, name)))
        yield raised


def files_of(store):
    return {path: path.stat().st_size for path in store.path.rglob("*") if path.is_file()}


@pytest.mark.parametrize("code", [errno.EIO, errno.ENOENT, errno.ENOSPC])
def test_a_deploy_that_meets_one_disk_error_happens_whole_or_not_at_all(tmp_path, code):
    start, new = Store(tmp_path / "start"), ModelFolder(changed_demo(tmp_path / "new"))
    old, _ = deploy(start, "demo"), deploy(start, "demo", "other")
    for turn in count():
        store = Store(shutil.copytree(start.path, tmp_path / str(turn)))
        before = files_of(store)
        with failing_once(turn, code) as raised, suppress(ModelError, OSError):
            store.deploy(new, "default")
        if store.histories() == {"default": [old], "other": [old]}:
            assert raised
            assert files_of(store) == before
        else:
            assert store.histories() == {"default": [old, new.id.version], "other": [old]}
            assert ModelFolder(store.folder(new.id.version)).verified_files()
        shutil.rmtree(store.path)
        if not raised:
            break
    assert turn > 20


def test_an_unreadable_store_is_not_taken_for_a_missing_or_empty_one(store):
    deploy(store, "demo")
    settings = Settings(model=str(store.path))
    for attempt in (store.histories, lambda: store.roll_back("default"), lambda: Models(settings)):
        for turn in range(3):
            with failing_once(turn, errno.EIO), pytest.raises(ModelError, match="Input/output"):
                attempt()


def test_a_full_disk_refuses_a_deploy_and_still_allows_a_rollback(store, tmp_path, monkeypatch):
    first, second = deploy(store, "demo"), deploy(store, changed_demo(tmp_path / "second"))
    third, before = changed_demo(tmp_path / "third"), files_of(store)

    def fsync(_):
        if sum(files_of(store).values()) > sum(before.values()) + free:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", fsync)
    whole = sum(file.stat().st_size for file in third.iterdir())
    for free in (whole, whole // 2, 0):  # noqa: B007
        with pytest.raises(ModelError, match="cannot be written: No space left"):
            deploy(store, third)
        assert files_of(store) == before
    assert store.roll_back("default") == (second, first)


def test_what_a_killed_deploy_left_goes_with_the_next_change(store, tmp_path):
    deploy(store, "demo")
    deploy(store, changed_demo(tmp_path / "second"))
    before = files_of(store).keys()
    killed = (
        "import os, pathlib, sys\n"
        "from signgloss.service.store import ModelFolder, Store\n"
        "os.rename = lambda *_: os.kill(os.getpid(), 9)\n"
        "Store(pathlib.Path(sys.argv[1])).deploy(ModelFolder('isl-emergency'), 'default')"
    )
    assert subprocess.run([sys.executable, "-c", killed, store.path]).returncode == -signal.SIGKILL
    assert files_of(store).keys() > before
    store.roll_back("default")
    assert files_of(store).keys() == before


def test_a_write_that_fails_leaves_the_old_file_and_no_other(tmp_path):
    write_atomically(path := tmp_path / "file", b"old")
    for turn in range(3):
        with failing_once(turn, errno.ENOSPC), pytest.raises(OSError, match="No space"):
            write_atomically(path, b"new")
        assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


def test_deploys_at_the_same_time_lose_none(store):
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda name: deploy(store, "demo", name), "abcdef"))
    assert sorted(store.histories()) == list("abcdef")


def test_a_store_on_an_unusable_device_does_not_start(store):
    if has_cuda_build():
        pytest.skip("onnxruntime-gpu is installed")
    deploy(store, "demo")
    assert "[gpu]" in run("serve", store.path, "--device", "cuda", "--port", 0, status=1).stderr


def test_no_other_model_answers_for_a_refused_default(store):
    cut(store.folder(deploy(store, "isl-emergency")) / "sequence.onnx")
    deploy(store, "demo", "other")
    with serving(store.path) as url:
        assert httpx.get(f"{url}/readyz").status_code == 503
        asked = [
            post(url, f"model={name}", content=SAMPLE.read_bytes())
            for name in ("", "default", "other", "x")
        ]
        assert [response.status_code for response in asked] == [503, 503, 200, 404]


def served_version(url):
    return Client(url).served().version


def test_the_service_follows_the_store_and_drops_nothing(store, tmp_path):
    store.path.mkdir()
    with serving(store.path, poll_seconds=0.05) as url, ThreadPoolExecutor(3) as pool:
        assert httpx.get(f"{url}/healthz").status_code == 200
        assert httpx.get(f"{url}/readyz").status_code == post(url, "").status_code == 503
        first = deploy(store, "demo")
        soon(lambda: httpx.get(f"{url}/readyz").is_success)
        long = pool.submit(post, url, "", content=slow_video(tmp_path, 300))
        soon(lambda: url.metric("signgloss_queue_requests"))
        stop, client = threading.Event(), Client(url, retry_for=0)

        def steady():
            return [client.recognize(SAMPLE) for _ in iter(stop.is_set, True)]

        load = pool.submit(steady)
        try:
            second = deploy(store, changed_demo(tmp_path / "second"))
            soon(lambda: client.recognize(SAMPLE).model.version == second)
            assert not long.done()
            store.roll_back("default")
            soon(lambda: served_version(url) == first)
        finally:
            stop.set()
        assert {(r.text, r.model.name) for r in load.result()} == {(SAMPLE_TEXT, "default")}
        assert long.result().json()["model"]["version"] == first


def test_a_bad_version_is_refused_with_the_reason_while_the_old_one_serves(store, tmp_path):
    good, staging = deploy(store, "demo"), Store(tmp_path / "staging")

    def arrive(name, spoil):
        """As a copy from another machine might."""
        version = deploy(staging, changed_demo(tmp_path / name))
        spoil(shutil.copytree(staging.folder(version), store.folder(version)))
        index = {"format": 1, "models": {"default": [good, version]}}
        (tmp_path / "index").write_text(json.dumps(index))
        (tmp_path / "index").replace(store.path / "store.json")
        return version

    with serving(store.path, poll_seconds=0.05) as url:
        for reason, spoil in {
            "upgrade signgloss": lambda at: (at / "model.json").write_text('{"format": 99}'),
            "cannot be read": lambda at: (at / "sequence.onnx").unlink(),
            "is damaged": lambda at: cut(at / "encoder.int8.onnx"),
        }.items():
            bad = arrive(reason, spoil)
            soon(lambda bad=bad: url.metric("signgloss_model_refused", version=bad))
            assert any(f"refused default {bad}" in s and reason in s for s in url.log().split("\n"))
            assert Client(url).recognize(SAMPLE).model.version == good
        with serving(store.path) as restarted:
            assert served_version(restarted) == good

        deploy(store, tmp_path / reason)
        soon(lambda: served_version(url) == bad)
        assert not url.metric("signgloss_model_refused")
        shutil.rmtree(store.path)
        soon(lambda: "cannot follow the store" in url.log())
        assert Client(url).recognize(SAMPLE).text == SAMPLE_TEXT
