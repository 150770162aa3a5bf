"""Time and peak memory of each feature through each interface, on a clip and on ten of it.

    python benchmarks/interfaces.py VIDEO MODEL... [--phrases FILE] [--teach CLIPS]

Linux only. Each model gets a row for live video, and the first for phrases. Python and HTTP are
timed once the model is loaded and warm; the command line is timed from its start.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL

from measuring import repeated, row

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support import COMMAND, peak_megabytes, serving

from signgloss import Client, Recognizer
from signgloss.model.folder import ModelFolder
from signgloss.options import Excerpt
from signgloss.video import read_frames
from signgloss.video.stills import as_shown
from signgloss.video.stream import as_file

STREAMS = 4


def task_of(model, video, feature, phrases):
    """A function of a `Recognizer` or a `Client`."""
    if feature != "live":
        options = {"phrases": Path(phrases).read_text().splitlines()} if phrases else {}
        return lambda recognizer: recognizer.recognize(video, **options)
    fps = ModelFolder(model).card.input.fps
    jpegs = [as_file(as_shown(frame)) for frame in read_frames(video, fps, Excerpt())]
    return lambda recognizer: [*recognizer.stream((at / fps, x) for at, x in enumerate(jpegs))]


def timed(task, recognizer):
    began = time.perf_counter()
    task(recognizer)
    return time.perf_counter() - began


def in_python(model, video, feature, phrases):
    task, recognizer = task_of(model, video, feature, phrases), Recognizer(model)
    recognizer.recognize(video, end=1)
    print(json.dumps([timed(task, recognizer), peak_megabytes("self")]))


def through_python(*case):
    command = [sys.executable, __file__, "--child", *map(str, case)]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def measured(*arguments, **environment):
    """A command's seconds, and the sum of its processes' peaks."""
    began, peaks = time.perf_counter(), Counter()
    command, environment = [*COMMAND, *arguments], os.environ | environment
    with subprocess.Popen(command, stdout=DEVNULL, env=environment, process_group=0) as process:
        # A child's own rusage would start from this process's peak.
        while process.poll() is None:
            for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):  # noqa: PTH208
                with suppress(OSError):  # It has just ended.
                    if os.getpgid(pid) == process.pid:
                        peaks[pid] = max(peaks[pid], peak_megabytes(pid))
            time.sleep(0.02)
    if process.returncode:
        sys.exit(f"{arguments[0]} failed on {arguments[1]}")
    return time.perf_counter() - began, peaks.total()


def through_command_line(model, video, feature, phrases):
    options = ["--phrases", phrases] if phrases else []
    return feature != "live" and measured("recognize", video, "--model", model, *options)


def teaching(clips, scratch):
    """From a tenth of the clips and from all, with no landmarks cached."""
    for every in (10, 1):
        folder = Path(scratch, f"one in {every}")
        for clip in sorted(clips.glob("*/*"))[::every]:
            (folder / "clips" / clip.parent.name).mkdir(parents=True, exist_ok=True)
            shutil.copyfile(clip, folder / "clips" / clip.relative_to(clips))
        yield measured("teach", folder / "clips", "--out", folder / "model", XDG_CACHE_HOME=folder)


def cell(measurements):
    return "; ".join(f"{seconds:.2f} s, {peak} MB" for seconds, peak in filter(None, measurements))


def through_http(model, video, feature, phrases):
    task = task_of(model, video, feature, phrases)
    with serving(model) as url, Client(url) as client:
        client.recognize(video, end=1)
        return timed(task, client), peak_megabytes(url.process.pid)


def streams_held(model, video):
    """The seconds of video that several unpaced streams get through in a second."""
    task = task_of(model, video, "live", "")
    with serving(model) as url, ThreadPoolExecutor(STREAMS) as pool:
        task(Client(url))
        began = time.perf_counter()
        updates = list(pool.map(task, [Client(url) for _ in range(STREAMS)]))
        rate = sum(each[-1].duration for each in updates) / (time.perf_counter() - began)
        return f"{rate:.1f} streams at real speed, in {peak_megabytes(url.process.pid)} MB"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("video", type=Path, help="An MP4 of a few seconds.")
    parser.add_argument("models", nargs="*")
    parser.add_argument("--phrases", help="A list for the first model.")
    parser.add_argument("--teach", type=Path, help="A folder of clips for each sign.")
    arguments = parser.parse_args()
    cases = [(model, feature, "") for model in arguments.models for feature in ("video", "live")]
    if arguments.phrases:
        cases.append((arguments.models[0], "phrases", arguments.phrases))
    with tempfile.TemporaryDirectory() as scratch:
        videos = arguments.video, repeated(arguments.video, 10, Path(scratch, "ten.mp4"))
        row("Feature", "Python", "Command line", "HTTP")
        for model, feature, phrases in cases:
            ways = through_python, through_command_line, through_http
            cells = (cell(way(model, video, feature, phrases) for video in videos) for way in ways)
            row(f"{model}, {feature}", *cells)
        if arguments.teach:
            row("teach", "", cell(teaching(arguments.teach, scratch)), "")
    for model in arguments.models:
        print(f"{model}: {streams_held(model, arguments.video)}")


if __name__ == "__main__":
    in_python(*sys.argv[2:]) if sys.argv[1:2] == ["--child"] else main()
