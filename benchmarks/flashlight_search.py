# /// script
# requires-python = ">=3.11,<3.13"
# dependencies = ["flashlight-text>=0.0.7"]
# ///
"""flashlight-text's side of beam_search.py, under one of the Pythons that it has builds for.

Each line of input names a file of float32 log probabilities, with the search's settings. The
answer is the seconds that the search alone took.
"""

import json
import sys
import time
from array import array
from functools import cache
from pathlib import Path

from flashlight.lib.text import decoder as flashlight


@cache
def decoder_for(width, cutoff):
    options = flashlight.LexiconFreeDecoderOptions(
        width, cutoff, 50, 0, 0, True, flashlight.CriterionType.CTC
    )
    return flashlight.LexiconFreeDecoder(options, flashlight.ZeroLM(), 0, 0, [])


def seconds(file, steps, classes, width, cutoff):
    decoder, log_probs = decoder_for(width, cutoff), array("f", Path(file).read_bytes())
    address, _ = log_probs.buffer_info()
    began = time.perf_counter()
    decoder.decode(address, steps, classes)
    return time.perf_counter() - began


if __name__ == "__main__":
    for line in sys.stdin:
        print(seconds(*json.loads(line)), flush=True)
