"""Telling what signgloss recognised from what a person annotated.

ELAN writes a file anew on every save, so only the times and texts of annotations are compared.
"""

import re

from signgloss.corpus.prepare.elan.sentences import Passage, by_sentence
from signgloss.formats.elan.adding import ADDED, ADDED_DIGESTS
from signgloss.formats.elan.document import Annotation, Document, tier_digest
from signgloss.formats.elan.writing import (
    ALTERNATIVE_TIER,
    DIGESTS,
    GLOSS_TIER,
    MADE_BY,
    SENTENCE_TIER,
)


def is_unedited(document: Document, tier: str) -> bool:
    digest = tier_digest(document.annotations(tier))
    for name, digests in document.properties.items():
        if (name == DIGESTS or re.fullmatch(ADDED + ADDED_DIGESTS, name)) and digest in digests:
            return True
    if DIGESTS in document.properties or re.match(ADDED, tier):
        return False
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
