"""One frame of a video, for a client that cannot decode it."""

import io
from fractions import Fraction

import httpx
import numpy as np
import pytest
from PIL import Image
from support import SAMPLE, counting, numbers, serving, write_video


def picture(url, content, headers=None, **query):
    return httpx.post(f"{url}/v1/picture", content=content, params=query, headers=headers)


@pytest.mark.parametrize(("start", "number"), [(0, 0), (0.25, 2), (3.55, 35), (99, 39)])
def test_it_is_the_frame_on_show_in_the_shape_that_a_player_gives_it(url, tmp_path, start, number):
    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)

    video = write_video(tmp_path / "wide.mp4", counting(40), tune=widen)
    answer = picture(url, video.read_bytes(), start=start)
    shown = np.array(Image.open(io.BytesIO(answer.content)))
    assert (answer.headers["x-size"], shown.shape) == ("64,32", (320, 640, 3))
    assert numbers([shown]) == [number]


def test_it_has_the_key_and_the_limits_of_a_recognition(tmp_path):
    small = write_video(tmp_path / "small.mp4", counting(2)).read_bytes()
    key = {"Authorization": "Bearer key"}
    with serving("demo", api_key="key", max_upload_bytes=3 * 2**19, max_pixels=2000) as url:
        assert picture(url, small, key).headers["content-type"] == "image/jpeg"
        for refused, status, cause in (
            (picture(url, small), 401, "API key"),
            (picture(url, small, key | {"Origin": "https://app.example"}), 403, "origin"),
            (picture(url, bytes(2**21), key), 413, "limit of 1.5 MiB"),
            (picture(url, SAMPLE.read_bytes(), key), 413, "192x192"),
            (picture(url, b"notes", key), 415, "not a video"),
            (picture(url, small, key, start=-1), 422, "start"),
        ):
            assert (refused.status_code, cause in refused.json()["detail"]) == (status, True)
