"""ELAN files as sentences to score. Times are the video's, as in every other kind of file."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from signgloss.corpus.glosses import words
from signgloss.corpus.prepare.elan.media import Library, first_video, is_eaf
from signgloss.corpus.prepare.elan.sentences import Spaces, by_sentence, glosses_in, merge_tiers
from signgloss.corpus.prepare.elan.unedited import is_unedited
from signgloss.corpus.prepare.folders import files_under
from signgloss.errors import CorpusError, listed
from signgloss.files import is_dir
from signgloss.formats.elan.adding import ADDED
from signgloss.formats.elan.document import Annotation, Document
from signgloss.formats.elan.writing import GLOSS_TIER
from signgloss.formats.utterance import Interval, Utterance, WordTime


@dataclass(frozen=True)
class TierChoice:
    is_reference: bool
    glosses: Sequence[str] = ()
    sentences: str | None = None
    spaces: Spaces | None = None


def read_eafs(source: Path, choice: TierChoice) -> tuple[list[Utterance], list[str]]:
    """The sentences of a file or of all below a folder, and warnings."""
    library = Library(files_under(source) if is_dir(source) else [])
    utterances: list[Utterance] = []
    unedited, joined = [], []
    for path in filter(is_eaf, files_under(source)) if is_dir(source) else [source]:
        try:
            document = Document(path)
            tiers = _gloss_tiers(document, choice)
            glosses = merge_tiers([document.annotations(tier) for tier in tiers])
            whole, origin = _recording(document, library)
            whole = replace(whole, signer=document.participant(tiers[0]))
            utterances += _sentences(document, whole, origin, glosses, choice)
        except CorpusError as error:
            raise CorpusError(f"{path}: {error}") from None
        if choice.is_reference and any(is_unedited(document, tier) for tier in tiers):
            unedited.append(str(path))
        joined += [repr(each.text) for each in glosses if words(each.text)[1:]]
    warnings = []
    if unedited:
        warnings.append(f"the reference is signgloss's own unedited output in {listed(unedited)}")
    if joined and not choice.spaces:
        warnings.append(
            f"{source}: each of {listed(joined, 3)} counts as one gloss; "
            "--spaces split would make it several"
        )
    return utterances, warnings


def _gloss_tiers(document: Document, choice: TierChoice) -> list[str]:
    """Unless they are named, a hypothesis is the latest that we added, and a reference is not."""
    if choice.glosses:
        # A file may well have no tier for one hand.
        if found := [tier for name in choice.glosses if (tier := document.find_tier(name))]:
            return list(dict.fromkeys(found))
        raise CorpusError(document.lacks(choice.glosses))
    added = [tier for tier in document.tiers if re.fullmatch(ADDED + GLOSS_TIER, tier)]
    own = [tier for tier in document.tiers if not re.match(ADDED, tier)]
    if added and not choice.is_reference:
        return added[-1:]
    if GLOSS_TIER in own or len(own) == 1:
        return [GLOSS_TIER] if GLOSS_TIER in own else own
    option = "--gloss-tier" if choice.is_reference else "--hypothesis-tier"
    present = ", ".join(map(repr, document.tiers))
    raise CorpusError(f"name the tier of glosses with {option}; its tiers are {present}")


def _recording(document: Document, library: Library) -> tuple[Utterance, float]:
    """It is known by its video, which need not be here. Also gives the timeline's origin."""
    path = document.path
    try:
        found, link, _ = library.video_of(path, document.links, None)
        folder, video = found.parent.resolve(), Path(found.name)
    except CorpusError:
        folder, (video, link) = path.parent, first_video(path, document.links)
    return Utterance(str(path), (), video=video, folder=folder), link.origin


def _sentences(
    document: Document,
    whole: Utterance,
    origin: float,
    glosses: Sequence[Annotation],
    choice: TierChoice,
) -> Iterator[Utterance]:
    def saying(annotations: Sequence[Annotation]) -> Utterance:
        timed = [(gloss, each) for each in annotations for gloss in glosses_in(each, choice.spaces)]
        times = (WordTime(origin + a.start, origin + (a.start + a.end) / 2) for _, a in timed)
        return replace(whole, candidates=(tuple(gloss for gloss, _ in timed),), times=tuple(times))

    passages = []
    if choice.sentences:
        sentences = document.annotations(document.tier(choice.sentences))
        # A gloss outside every sentence still counts, as a sentence of its own.
        inside, strays = by_sentence(glosses, sentences)
        passages = [(passage.span, passage.glosses) for passage in inside]
        passages += [((each.start, each.end), [each]) for each in strays if words(each.text)]
    if not passages:
        yield saying(glosses)
    for (start, end), annotations in sorted(passages):
        span = Interval(origin + start, origin + end)
        yield replace(saying(annotations), span=span, one_of_several=len(passages) > 1)
