"""The kind of transcript that the options ask for."""

from functools import partial

from signgloss.model.folder import ModelFolder
from signgloss.model.live import Live, LiveGlosses
from signgloss.model.live_phrases import LivePhrases
from signgloss.model.recording import Recording
from signgloss.model.search.allowed import Prefix, labels_of
from signgloss.model.search.phrases import PhraseRanking
from signgloss.model.search.ranking import Ranking, Search, search
from signgloss.options import Options


def new_recording(folder: ModelFolder, options: Options) -> Recording:
    ranking = _phrases(folder, options) or Ranking(_search(folder, options), options.top_k)
    return Recording(folder.card, ranking)


def new_live(folder: ModelFolder, options: Options) -> Live:
    if ranking := _phrases(folder, options.model_copy(update={"top_k": 1})):
        return LivePhrases(folder.card, ranking)
    return LiveGlosses(folder.card, _search(folder, options), folder.card.merges_repeats)


def _phrases(folder: ModelFolder, options: Options) -> PhraseRanking | None:
    if not options.phrases:
        return None
    root = Prefix.root(options.phrases, folder.glosses)
    return PhraseRanking(root, options, folder.card.merges_repeats)


def _search(folder: ModelFolder, options: Options) -> Search:
    fusion, typed = folder.fusion(options.alpha, options.beta), options.vocabulary
    allowed = labels_of(typed, folder.glosses, "vocabulary").values() if typed else ()
    merges = folder.card.merges_repeats
    return partial(search, options=options, fusion=fusion, allowed=allowed, merges_repeats=merges)
