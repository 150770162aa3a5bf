"""Telling what signgloss recognised from what a person annotated.

ELAN writes a file anew on every save, so only the times and texts of annotations are compared.
"""

import hashlib
from collections.abc import Iterable

from signgloss.corpus.prepare.elan.document import Annotation, Document
from signgloss.corpus.prepare.elan.sentences import Passage, by_sentence

SENTENCE_TIER, GLOSS_TIER, ALTERNATIVE_TIER = "Sentences", "Glosses", "Alternative"
MADE_BY, DIGESTS = "signgloss", "signgloss.digests"
"""Properties in a file's header: the model, and a digest of each tier as it was written."""


def tier_digest(annotations: Iterable[Annotation]) -> str:
    exact = sorted((round(1000 * a.start), round(1000 * a.end), a.text) for a in annotations)
    return hashlib.sha256(ascii(exact).encode()).hexdigest()[:16]


def is_unedited(document: Document, tier: str) -> bool:
    if DIGESTS in document.properties:
        return tier_digest(document.annotations(tier)) in document.properties[DIGESTS].split()
    # Release 0.2.0 wrote no digests, but its sentences repeat its glosses until either is changed.
    if MADE_BY not in document.properties or SENTENCE_TIER not in document.tiers:
        return False
    if tier.startswith((SENTENCE_TIER, ALTERNATIVE_TIER)) and GLOSS_TIER in document.tiers:
        tier = GLOSS_TIER
    passages, strays = by_sentence(document.annotations(tier), document.annotations(SENTENCE_TIER))
    return not strays and all(map(_repeats_its_glosses, passages))


def _repeats_its_glosses(passage: Passage) -> bool:
    sentence, glosses = passage
    text = " ".join(gloss.text for gloss in glosses)
    return bool(glosses) and sentence == Annotation(glosses[0].start, glosses[-1].end, text)
