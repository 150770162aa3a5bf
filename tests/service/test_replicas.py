"""Two replicas of one store behind a real nginx."""

import json
from concurrent.futures import ThreadPoolExecutor

from support import SAMPLE, SAMPLE_TEXT, changed_demo, nginx, run, serving, soon

from signgloss import Client
from signgloss.model.folder import ModelFolder
from signgloss.service.store import Store


def test_replicas_follow_one_store_and_evaluate_outlives_one_of_them(tmp_path):
    store, new = Store(tmp_path / "store"), ModelFolder(changed_demo(tmp_path / "new"))
    store.deploy(ModelFolder("demo"), "default")
    manifest = tmp_path / "test.csv"
    manifest.write_text("video,glosses\n" + f"{SAMPLE},{SAMPLE_TEXT}\n" * 30)
    with (
        serving(store.path, poll_seconds=0.05) as first,
        serving(store.path, poll_seconds=0.05) as second,
        nginx(tmp_path, first, second) as url,
        ThreadPoolExecutor(1) as pool,
    ):
        store.deploy(new, "default")
        soon(
            lambda: {Client(each).served().version for each in (first, second)} == {new.id.version}
        )
        running = pool.submit(run, "evaluate", manifest, "--url", url, "--json", "--concurrency", 4)
        soon(lambda: first.metric("signgloss_queue_requests"))
        first.process.kill()
        assert not running.done()
        figures = json.loads(running.result().stdout)
    assert (figures["sentences"], figures["failed"], figures["wer"]) == (30, 0, 0)
    assert figures["model"]["version"] == new.id.version
