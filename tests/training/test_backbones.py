"""Downloading a backbone's weights. Weights from a file are tested with the network."""

import os
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
import safetensors.torch
import timm
import torch


@pytest.fixture
def mirror():
    """A hub whose weights are all 7. It keeps no connection open, so each request connects."""
    network = timm.create_model("test_resnet")
    weights = safetensors.torch.save(
        {name: torch.full_like(value, 7) for name, value in network.state_dict().items()}
    )

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(200 if self.path.endswith("/model.safetensors") else 404)
            self.send_header("X-Repo-Commit", "0" * 40)
            self.send_header("ETag", '"weights"')
            self.send_header("Content-Length", str(len(weights)))
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(weights)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_weights_come_from_a_mirror_that_asks_for_endless_timeouts(mirror, tmp_path):
    # The hub's client reads its settings on import, so this takes a new process.
    script = """
from signgloss.training.backbones import build_backbone
from signgloss.training.recipe import load_recipe

recipe = load_recipe("resnet18", ["model.backbone=test_resnet"])
print(next(build_backbone(recipe.model).network.parameters()).unique().tolist())
"""
    settings = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
    settings |= {"HF_ENDPOINT": mirror, "HF_HOME": str(tmp_path), "HF_HUB_DISABLE_TELEMETRY": "1"}
    settings |= dict.fromkeys(("HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT"), "1500000000")
    done = subprocess.run(
        [sys.executable, "-c", script], env=settings, capture_output=True, text=True, timeout=100
    )
    assert done.stdout == "[7.0]\n", done.stderr
