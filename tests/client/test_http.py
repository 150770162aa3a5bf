"""The client, against a real uvicorn process."""

import pytest
from support import (
    SAMPLE,
    pictures_of,
    write_frames,
)

from signgloss import (
    Client,
    DamagedVideoError,
    ModelError,
    NotVideoError,
    OptionError,
    ServiceError,
)

VIDEO = SAMPLE.read_bytes()


def test_the_client_matches_the_recognizer(url, demo, tmp_path):
    folder = write_frames(tmp_path / "frames", pictures_of(SAMPLE), "jpg")
    options = {"top_k": 12, "crop": (2, 4, 180, 180), "start": 1, "end": 4.5, "fps": 10}
    with Client(url, "demo") as client, SAMPLE.open("rb") as file:
        for source in (SAMPLE, VIDEO, file, folder):
            assert client.recognize(source, **options) == demo.recognize(source, **options)
        assert client.recognize(folder, fps=12.5) == demo.recognize(folder, fps=12.5)


def test_the_client_raises_the_recognizers_errors(url):
    client = Client(url, "demo")
    with pytest.raises(DamagedVideoError, match="cut short"):
        client.recognize(VIDEO[:-2000])
    with pytest.raises(NotVideoError):
        client.recognize(b"text" * 100)
    with pytest.raises(OptionError, match="outside"):
        client.recognize(VIDEO, crop="0,0,500,500")
    with pytest.raises(ModelError, match="served: isl-emergency, demo"):
        Client(url, "../demo").recognize(VIDEO * 500)
    with pytest.raises(ServiceError, match="Not Found"):
        Client(f"{url}/elsewhere").models()
