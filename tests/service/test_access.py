"""Keys, origins, and what the service tells its operator."""

import json
import os
import re

import httpx
import pytest
from pydantic import ValidationError
from support import SAMPLE, SAMPLE_TEXT, nginx, post, run, serving, soon
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from signgloss import Client, ServiceError
from signgloss.service.settings import Settings

VIDEO, KEY = SAMPLE.read_bytes(), "correct-horse"
BEARER = {"Authorization": f"Bearer {KEY}"}


@pytest.fixture(scope="module")
def locked():
    with serving("demo", api_key=f"{KEY}\n", cors_origins="https://App.example/") as url:
        yield url


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "192.0.2.1", ""])
def test_a_public_address_needs_a_key_or_a_decision(host):
    with pytest.raises(ValidationError, match="SIGNGLOSS_API_KEY"):
        Settings(host=host)
    assert Settings(host=host, api_key=KEY).host == Settings(host=host, no_auth=True).host == host


def test_loopback_needs_no_key_and_a_bad_key_is_not_echoed():
    assert not any(Settings(host=host).api_key for host in ("localhost", "127.0.0.2", "::1"))
    done = run("serve", env=os.environ | {"SIGNGLOSS_API_KEY": "two words"}, status=1)
    assert "api_key" in done.stderr
    assert "two words" not in done.stderr


@pytest.mark.parametrize("given", ["", "Bearer", f"Basic {KEY}", f"Bearer {KEY}x", b"Bearer \xff"])
def test_without_the_key_only_health_and_docs_answer(locked, given):
    with httpx.Client(base_url=locked, headers={"Authorization": given}) as http:
        for path in ("/v1/models", "/metrics", "/healthz/../metrics", "/anything"):
            assert http.get(path).status_code == 401
        assert http.post("/v1/recognize", content=VIDEO).headers["www-authenticate"] == "Bearer"
        assert all(http.get(p).is_success for p in ("/healthz", "/readyz", "/openapi.json"))


def test_clients_send_the_key(locked):
    assert Client(locked, api_key=KEY).recognize(SAMPLE).text == SAMPLE_TEXT
    with pytest.raises(ServiceError, match="key is wrong"):
        Client(locked, api_key="other").recognize(SAMPLE)
    done = run("recognize", SAMPLE, "--url", locked, env=os.environ | {"SIGNGLOSS_API_KEY": KEY})
    assert SAMPLE_TEXT in done.stdout
    assert KEY not in locked.log()


def test_other_sites_pages_are_refused_unless_listed(url, locked):
    foreign = post(url, files={"video": VIDEO}, headers={"Origin": "https://app.example"})
    assert foreign.status_code == 403
    assert "access-control-allow-origin" not in foreign.headers
    for own in (
        {"Origin": url},
        {"Origin": "https://proxy.example", "Sec-Fetch-Site": "same-origin"},
        {"Origin": "https://proxy.example:8443", "X-Forwarded-Host": "proxy.example:8443, inner"},
    ):
        assert post(url, content=VIDEO, headers=own).status_code == 200

    listed = {"Origin": "https://app.example"}
    asking = {
        "Access-Control-Request-Method": "POST",
        "Access-Control-Request-Headers": "authorization",
    }
    for response, status in (
        (httpx.options(f"{locked}/v1/recognize", headers=listed | asking), 200),
        (post(locked, content=VIDEO, headers=listed | BEARER), 200),
        (post(locked, content=VIDEO, headers=listed), 401),
    ):
        assert response.status_code == status
        assert response.headers["access-control-allow-origin"] == listed["Origin"]
    assert post(locked, content=VIDEO, headers={"Origin": "null"} | BEARER).status_code == 403


def test_a_proxy_lets_no_other_site_open_a_stream(url, tmp_path):
    def first_answer(address, origin, **headers):
        stream = f"{address.replace('http', 'ws')}/v1/stream"
        with connect(stream, origin=origin, additional_headers=headers) as socket:
            socket.send("{}")
            return json.loads(socket.recv())

    with nginx(tmp_path, url) as proxied:
        assert first_answer(proxied, proxied.removesuffix("/signs"))["type"] == "ready"
        for other in ("https://app.example", "http://127.0.0.1", "null"):
            assert first_answer(proxied, other)["problem"]["status"] == 403
    portless = first_answer(url, "https://a.example:8443", **{"X-Forwarded-Host": "a.example"})
    assert "proxy_set_header Host $http_host" in portless["problem"]["detail"]


def test_logs_have_the_request_id_and_nothing_of_the_content(url, demo):
    named = {"video": ("private-name.mp4", VIDEO)}
    assert post(url, files=named, headers={"X-Request-ID": "r-1"}).headers["x-request-id"] == "r-1"
    odd = httpx.get(f"{url}/private-path?private=1", headers={"X-Request-ID": "private id"})
    soon(lambda: odd.headers["x-request-id"] in url.log())
    lines = {line.get("request_id"): line for line in map(json.loads, url.log().splitlines())}
    expected = {"route": "/v1/recognize", "status": 200, "version": demo.info.version}
    assert lines["r-1"].items() >= expected.items()
    assert not any(word in url.log() for word in ("private", *SAMPLE_TEXT.split()))
    assert "private" not in httpx.get(f"{url}/metrics").text


def test_metrics_count_requests_frames_and_stages_by_version(url, demo):
    version = demo.info.version

    def counts():
        names = ("frames_total", "results_total", "request_seconds_count")
        requests = url.metric("signgloss_requests_total", version=version, status="200")
        return [*(url.metric(f"signgloss_{name}", version=version) for name in names), requests]

    before, duration = counts(), post(url, content=VIDEO).json()["duration"]
    assert [b - a for a, b in zip(before, counts(), strict=True)] == [round(10 * duration), 1, 1, 1]
    for stage in ("upload", "decode", "scale", "encode", "sequence", "search"):
        assert url.metric("signgloss_stage_seconds_total", stage=stage, version=version) > 0
    assert url.metric("signgloss_model_info", version=version, device="cpu", precision="int8") == 1


def test_logs_have_no_address_or_query_of_a_stream():
    with serving("demo") as url:
        address, proxied = url.replace("http", "ws"), {"X-Forwarded-For": "203.0.113.7"}
        with connect(f"{address}/v1/stream?private", additional_headers=proxied):
            pass
        with pytest.raises(InvalidStatus):
            connect(f"{address}/private")
        soon(lambda: '"route": "/v1/stream"' in url.log())
        assert not re.search(r"private|203\.0|127\.0", url.log().replace(url, ""))
