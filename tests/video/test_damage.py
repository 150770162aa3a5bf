"""Bad input is refused by name, and never yields part of a video."""

import random
import struct
import wave

import av
import numpy as np
import pytest
from support import SAMPLE, counting, read, write_frames, write_video

from signgloss import DamagedVideoError, EmptyVideoError, NotVideoError, VideoError

FRAMES = 60
KINDS = {
    "mp4": {"movflags": "faststart"},
    "mov": {},
    "mkv": {"cluster_time_limit": "500"},
    "webm": {"codec": "libvpx"},
    "avi": {"codec": "mpeg4"},
    "flv": {},
}


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    noise = np.random.default_rng(0).integers(0, 255, (FRAMES, 48, 48, 3), np.uint8)
    return {kind: write_video(folder / f"a.{kind}", noise, **how) for kind, how in KINDS.items()}


def packet_starts(path):
    with av.open(path) as container:
        return [packet.pos for packet in container.demux() if packet.size]


@pytest.mark.parametrize("kind", KINDS)
def test_a_cut_file_is_refused_wherever_it_is_cut(whole, kind):
    content, starts = whole[kind].read_bytes(), packet_starts(whole[kind])
    assert len(read(content)) == FRAMES
    for cut in [*starts[1::7], starts[-1], *random.Random(0).sample(range(20, starts[-1]), 20)]:
        with pytest.raises(DamagedVideoError, match=r"cut short|damaged"):
            read(content[:cut])


@pytest.mark.parametrize("kind", KINDS)
def test_a_hole_in_the_middle_is_refused(whole, kind):
    content, starts = bytearray(whole[kind].read_bytes()), packet_starts(whole[kind])
    content[starts[20] - 8 : starts[28]] = bytes(starts[28] - starts[20] + 8)
    with pytest.raises(DamagedVideoError):
        read(bytes(content))


@pytest.mark.parametrize("kind", KINDS)
def test_corruption_gives_pictures_or_a_named_error(whole, kind):
    rng, outcomes = random.Random(kind), set()
    for _ in range(40):
        content = bytearray(whole[kind].read_bytes())
        for _ in range(5):
            content[rng.choice([rng.randrange(1200), -rng.randrange(1200)])] = rng.randrange(256)
        try:
            outcomes.add(read(bytes(content), rate=1).shape[1:])
        except VideoError:
            outcomes.add("refused")
    assert "refused" in outcomes
    assert outcomes <= {"refused", (32, 32, 3)}


@pytest.mark.parametrize("kind", ["mp4", "mkv", "avi"])
def test_a_title_in_another_encoding_is_not_damage(tmp_path, kind):
    def entitle(stream):
        stream.container.metadata["title"] = "cafe!"

    content = write_video(tmp_path / f"a.{kind}", counting(5), tune=entitle).read_bytes()
    assert b"cafe!" in content
    assert len(read(content.replace(b"cafe!", b"caf\xe9!"))) == 5


def test_a_fragmented_mp4_is_refused_when_cut_inside_a_fragment_or_holed(tmp_path):
    how = {"movflags": "empty_moov", "frag_duration": "500000"}
    content = write_video(tmp_path / "a.mp4", counting(30), **how).read_bytes()
    assert len(read(content)) == 30
    last = content.rindex(b"moof") - 4
    for damaged in (content[: last + 20], content[:last] + bytes(16) + content[last + 16 :]):
        with pytest.raises(DamagedVideoError):
            read(damaged)


def lasting(content, seconds, *, sized=True):
    """The same Matroska or FLV file, declaring another duration, and perhaps no size."""
    mark, unit = (b"duration\0", 1) if content.startswith(b"FLV") else (b"\x44\x89\x88", 1000)
    at = content.index(mark) + len(mark)
    content = content[:at] + struct.pack(">d", unit * seconds) + content[at + 8 :]
    if not sized:
        at = content.index(b"\x18\x53\x80\x67") + 5
        content = content[:at] + b"\xff" * 7 + content[at + 7 :]
    return content


@pytest.mark.parametrize(
    ("kind", "seconds", "sized"),
    [("webm", 6.7, True), ("mkv", 60, True), ("flv", 9, True), ("webm", 6.7, False)],
)
def test_a_whole_file_that_declares_too_long_a_duration_is_read(whole, kind, seconds, sized):
    content = lasting(whole[kind].read_bytes(), seconds, sized=sized)
    assert len(read(content)) == FRAMES
    # A download that stopped leaves a file cut short, or one that ends in zeros.
    for start in packet_starts(whole[kind])[-8:]:
        for damaged in (content[: start + 30], content[: start - 8].ljust(len(content), b"\0")):
            with pytest.raises(DamagedVideoError):
                read(damaged)


def test_a_cut_wmv_is_refused(tmp_path):
    noise = np.random.default_rng(0).integers(0, 255, (FRAMES, 48, 48, 3), np.uint8)
    content = write_video(tmp_path / "a.wmv", noise, codec="wmv2").read_bytes()
    with pytest.raises(DamagedVideoError, match="cut short"):
        read(content[: len(content) // 2])


def test_sound_that_outlasts_the_picture_is_not_damage(tmp_path):
    with av.open(tmp_path / "a.mkv", "w") as container:
        video = container.add_stream("libx264", 10, width=32, height=32)
        audio = container.add_stream("pcm_s16le", 8000, layout="mono")
        for picture in counting(10):
            container.mux(video.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
        container.mux(video.encode())
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 32000), np.int16), layout="mono")
        silence.sample_rate = 8000
        container.mux(audio.encode(silence))
    assert len(read(tmp_path / "a.mkv")) == 10


@pytest.mark.parametrize(
    "script",
    [
        "ffconcat version 1.0\nfile real.mp4\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:4\n#EXTINF:4,\nreal.mp4\n#EXT-X-ENDLIST\n",
    ],
)
def test_a_playlist_is_not_followed(tmp_path, monkeypatch, script):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "real.mp4").write_bytes(SAMPLE.read_bytes())
    (tmp_path / "list.mp4").write_text(script)
    with pytest.raises(NotVideoError, match="playlists"):
        read("list.mp4")


def test_what_is_not_video_is_named(tmp_path):
    with wave.open(str(tmp_path / "sound.mp4"), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(16000))
    picture = write_frames(tmp_path / "one", counting(1)) / "frame1.png"
    (tmp_path / "bare").mkdir()
    for source, error, cause in [
        (b"", EmptyVideoError, "empty"),
        (tmp_path / "bare", EmptyVideoError, "no PNG or JPEG"),
        (b"hello" * 100, NotVideoError, "not a video"),
        (picture, NotVideoError, "single pictures"),
        (tmp_path / "sound.mp4", NotVideoError, "audio but no video"),
        (tmp_path / "missing.mp4", VideoError, "No such file"),
    ]:
        with pytest.raises(error, match=cause):
            read(source, fps=10)


@pytest.mark.parametrize("suffix", ["png", "jpg"])
def test_a_damaged_frame_in_a_folder_is_named(tmp_path, suffix):
    noise = np.random.default_rng(0).integers(0, 255, (3, 48, 48, 3), np.uint8)
    frame = write_frames(tmp_path / "frames", noise, suffix) / f"frame2.{suffix}"
    frame.write_bytes(frame.read_bytes()[:1500])
    with pytest.raises(DamagedVideoError, match="frame2"):
        read(frame.parent, fps=10)
