"""The paper's semantic metrics (Table 4), from pycocoevalcap and on its scales."""

import shutil
from collections.abc import Iterable, Sequence

from signgloss.errors import CorpusError, OptionError
from signgloss.evaluation.wer import Pair, gloss_key

_Texts = dict[int, list[str]]


def caption_scores(alignments: Sequence[Sequence[Pair]]) -> dict[str, float | None]:
    """METEOR is None without Java."""
    try:
        from pycocoevalcap.bleu.bleu import Bleu
        from pycocoevalcap.cider.cider import Cider
        from pycocoevalcap.rouge.rouge import Rouge
    except ModuleNotFoundError as error:
        raise OptionError(f"{error}; install signgloss with the [captions] extra") from None

    said = {at: [_text(p.reference for p in pairs)] for at, pairs in enumerate(alignments)}
    heard = {at: [_text(p.hypothesis for p in pairs)] for at, pairs in enumerate(alignments)}
    if not any(text for (text,) in said.values()):
        raise CorpusError("the reference has no words, so it has no BLEU or CIDEr")
    # Unless told not to, Bleu prints its working to standard output.
    bleu = Bleu(4).compute_score(said, heard, verbose=0)[0]
    scores = {
        **{f"BLEU-{n}": value for n, value in enumerate(bleu, 1)},
        "ROUGE-L": Rouge().compute_score(said, heard)[0],
        "CIDEr": Cider().compute_score(said, heard)[0],
        "METEOR": _meteor(said, heard) if shutil.which("java") else None,
    }
    return {name: None if x is None else round(float(x), 4) for name, x in scores.items()}


def _text(words: Iterable[str | None]) -> str:
    # METEOR splits its input at |||, so a gloss that holds it would become two references.
    return " ".join(gloss_key(word).decode() for word in words if word).replace("|||", "¦¦¦")


def _meteor(said: _Texts, heard: _Texts) -> float:
    from pycocoevalcap.meteor.meteor import Meteor

    meteor = Meteor()
    try:
        return float(meteor.compute_score(said, heard)[0])
    except OSError, ValueError:
        # The wrapper keeps its lock after an error, and would wait on it for ever when deleted.
        meteor.lock.release()
        meteor.meteor_p.kill()
        cause = meteor.meteor_p.communicate()[1].decode(errors="replace").strip()
        raise OptionError(f"Java could not run METEOR, which takes 2 GB: {cause[:300]}") from None
