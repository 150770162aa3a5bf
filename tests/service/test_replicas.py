"""Two replicas of one store behind a real nginx."""

import json
import shutil
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import httpx
import pytest
from support import SAMPLE, SAMPLE_TEXT, changed_demo, run, serving, soon

from signgloss import Client
from signgloss.model.folder import ModelFolder
from signgloss.service.store import Store


@contextmanager
def nginx(folder, *replicas):
    with socket.create_server(("127.0.0.1", 0)) as spare:
        address = f"127.0.0.1:{spare.getsockname()[1]}"
    servers = "".join(f"server {url.removeprefix('http://')};" for url in replicas)
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    scratch = "".join(f"{kind}_temp_path {kind};" for kind in kinds)
    (folder / "nginx.conf").write_text(
        "daemon off; master_process off; pid nginx.pid; events {}"
        f"http {{ access_log off; {scratch} upstream replicas {{ {servers} }}"
        f"server {{ listen {address}; client_max_body_size 1g; proxy_request_buffering off;"
        "location / { proxy_pass http://replicas; proxy_http_version 1.1; } } }"
    )
    proxy = subprocess.Popen(["nginx", "-p", folder, "-c", "nginx.conf", "-e", "error.log"])

    def ready():
        with suppress(httpx.ConnectError):
            return httpx.get(f"http://{address}/readyz").is_success

    try:
        soon(ready)
        yield f"http://{address}"
    finally:
        proxy.terminate()
        proxy.wait(10)


@pytest.mark.skipif(not shutil.which("nginx"), reason="needs nginx")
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
