"""The service, against a real uvicorn process."""

from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from support import (
    SAMPLE,
    SAMPLE_TEXT,
    post,
    serving,
    slow_video,
    soon,
)

from signgloss import (
    Client,
    Result,
    ServiceError,
    VideoLimitError,
)

VIDEO = SAMPLE.read_bytes()


def test_multipart_and_raw_bodies_give_the_in_process_result(url, demo):
    curl = {"content-type": "application/x-www-form-urlencoded"}
    for request in (
        {"files": {"video": ("a.mp4", VIDEO)}},
        {"content": VIDEO, "headers": curl},
        {"content": iter([VIDEO[:100], VIDEO[100:]])},
    ):
        answer = post(url, **request).json()
        assert Result(**answer) == demo.recognize(SAMPLE)
    assert list(answer) == [
        "model",
        "duration",
        "size",
        "region",
        "uncertain",
        "unfamiliar",
        "movement_outside",
        "candidates",
        "segments",
    ]
    assert answer["region"] == [0, 0, 192, 192]
    assert answer["candidates"][0]["text"] == SAMPLE_TEXT


@pytest.mark.parametrize(
    ("query", "request_", "status", "cause"),
    [
        ("", {}, 422, "empty"),
        ("", {"content": b"text" * 100}, 415, "not a video"),
        ("", {"files": {"clip": VIDEO}}, 422, "one field, video"),
        ("", {"files": {"video": VIDEO}, "data": {"model": "demo"}}, 422, "query string"),
        ("", {"files": {"video": (None, "a.mp4")}}, 422, "video=@FILE"),
        ("", {"headers": {"content-type": "multipart/form-data"}}, 400, "boundary"),
        (
            "",
            {"content": b"x", "headers": {"content-type": "multipart/form-data; boundary=b"}},
            400,
            "",
        ),
        ("model=nope", {"content": VIDEO}, 404, "nope"),
        ("top_k=0", {"content": VIDEO}, 422, "top_k"),
        ("topk=1", {"content": VIDEO}, 422, "topk"),
        ("crop=1,2", {"content": VIDEO}, 422, "x,y,width,height"),
        ("start=2&end=1", {"content": VIDEO}, 422, "after start"),
    ],
)
def test_a_refusal_is_a_problem_document(url, query, request_, status, cause):
    response = post(url, query, **request_)
    assert response.headers["content-type"] == "application/problem+json"
    assert response.status_code == response.json()["status"] == status
    assert cause in response.json()["detail"]


def test_models_health_and_docs(url, demo):
    default, second = Client(url).models()
    assert (default.name, second) == ("isl-emergency", demo.info)
    assert len(default.glosses) == 8
    assert "Adithya" in default.description
    assert Client(url).recognize(VIDEO).model.name == "isl-emergency"
    for path in ("healthz", "readyz", "docs", ""):
        assert httpx.get(f"{url}/{path}", follow_redirects=True).status_code == 200
    operation = httpx.get(f"{url}/openapi.json").json()["paths"]["/v1/recognize"]["post"]
    assert {"model", "top_k", "beam_width", "crop"} <= {p["name"] for p in operation["parameters"]}
    assert "multipart/form-data" in operation["requestBody"]["content"]


def test_other_requests_are_answered_while_a_long_video_runs(url, tmp_path):
    video = slow_video(tmp_path, 400)
    with ThreadPoolExecutor(1) as pool:
        long = pool.submit(post, url, content=video)
        soon(lambda: url.metric("signgloss_queue_requests"))
        assert httpx.get(f"{url}/healthz").status_code == 200
        assert post(url, content=VIDEO).status_code == 200
        assert not long.done()
        assert long.result().json()["duration"] == pytest.approx(400, abs=1)


def test_limits_and_clients_that_leave(tmp_path):
    with serving("demo", max_upload_bytes=len(VIDEO)) as url:
        assert post(url, content=VIDEO).status_code == 200
        assert post(url, content=iter([VIDEO, b"x"])).status_code == 413
        assert post(url, files={"video": VIDEO}).status_code == 413
        with pytest.raises(VideoLimitError, match="3600 seconds"):
            Client(url).recognize(slow_video(tmp_path, 3700))
        with pytest.raises(httpx.ReadTimeout):
            post(url, content=slow_video(tmp_path, 3500), timeout=httpx.Timeout(5, read=0.3))
        soon(lambda: not url.metric("signgloss_queue_requests"))
        assert url.metric("signgloss_frames_total") < 10_000
        assert url.metric("signgloss_spool_bytes") == 0
    with pytest.raises(ServiceError, match="no answer"):
        Client(url).models()
