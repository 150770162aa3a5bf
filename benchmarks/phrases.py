"""How often a fingerspelling model names a word from a list, and says so when the list lacks it.

python benchmarks/phrases.py MODEL MANIFEST WORDS [--size 1000]

WORDS has a word a line, commonest first, and each row of MANIFEST spells one word. The list is the
manifest's words and the commonest others that the model can spell. It then measures what a list of
10,000 phrases adds to a recognition.
"""

import argparse
import random
import time
from itertools import islice
from pathlib import Path

from signgloss import Recognizer
from signgloss.corpus.manifest import read_manifest


def word_list(path, signed, letters, size):
    spelt = (" ".join(word.upper()) for word in path.read_text(encoding="utf-8").split())
    usable = (word for word in spelt if set(word.split()) <= letters)
    return list(islice(dict.fromkeys([*signed, *usable]), size))


def shown(result):
    return f"{result.text.replace(' ', '') or '-'}{'?' if result.uncertain else ''}"


def naming(recognizer, sentences, words):
    free = named = sure = refused = 0
    print(f"{'signed':10}{'no list':14}{'listed':14}not listed (? is uncertain)")
    for sentence in sentences:
        truth = " ".join(sentence.glosses)
        plain, listed, lacking = (
            recognizer.recognize(sentence.video, phrases=phrases, **dict(sentence.excerpt))
            for phrases in (None, words, [word for word in words if word != truth])
        )
        free += plain.text == truth
        named += listed.text == truth
        sure += listed.text == truth and not listed.uncertain
        refused += lacking.uncertain or not lacking.text
        print(f"{''.join(sentence.glosses):10}{shown(plain):14}{shown(listed):14}{shown(lacking)}")
    print(f"Of {len(sentences)} words, {free} are right with no list.")
    print(f"With a list of {len(words)}, {named} are named, and {sure} of those without doubt.")
    print(f"With the true word removed, {refused} are empty or uncertain.")


def cost(recognizer, sentence):
    rng, glosses = random.Random(0), recognizer.info.glosses
    many = [" ".join(rng.choices(glosses, k=rng.randint(5, 10))) for _ in range(10_000)]
    seconds = {"no list": [], "10,000 phrases": []}
    for _ in range(5):
        for times, phrases in zip(seconds.values(), (None, many), strict=True):
            began = time.process_time()
            recognizer.recognize(sentence.video, phrases=phrases, **dict(sentence.excerpt))
            times.append(time.process_time() - began)
    for name, times in seconds.items():
        print(f"{name}: {1000 * min(times):.0f} ms of CPU, the least of {len(times)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("manifest", type=Path)
    parser.add_argument("words", type=Path)
    parser.add_argument("--size", type=int, default=1000)
    given = parser.parse_args()
    recognizer, sentences = Recognizer(given.model), read_manifest(given.manifest)
    signed = [" ".join(sentence.glosses) for sentence in sentences]
    words = word_list(given.words, signed, set(recognizer.info.glosses), given.size)
    naming(recognizer, sentences, words)
    cost(recognizer, sentences[0])


if __name__ == "__main__":
    main()
