"""Long inputs, times and tables, as the benchmarks make, take and print them."""

import statistics
import time

import av
import numpy as np


def repeated(video, times, path):
    """The same packets, one copy after another."""
    with av.open(path, "w") as out:
        for copy in range(times):
            with av.open(video) as source:
                own = source.streams.video[0]
                stream = out.streams.video[0] if copy else out.add_stream_from_template(own)
                for packet in source.demux(own):
                    if packet.size:
                        packet.pts += copy * own.duration
                        packet.dts += copy * own.duration
                        packet.stream = stream
                        out.mux(packet)
    return path


def seconds(work):
    time.sleep(0.2)  # Idle threads of PyTorch and ONNX Runtime spin for a while.
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def alternating(works, repeats):
    """Each one's median seconds, and its median ratio to the first one's in the same round.

    They take turns, because a machine's speed drifts.
    """
    rounds = np.array([[seconds(work) for work in works.values()] for _ in range(repeats)])
    return zip(np.median(rounds, axis=0), np.median(rounds / rounds[:, :1], axis=0), strict=True)


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def rows_over_seeds(results, *labels):
    """A row for each figure, with its mean. `results` has a dictionary for each seed."""
    for figure in results[0]:
        values = [each[figure] for each in results]
        each = ", ".join(f"{value:.2f}" for value in values)
        row(*labels, figure, f"{statistics.mean(values):.2f}", each)
