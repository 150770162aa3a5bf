"""Finding the video that an .eaf file was made with, after both have moved."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from signgloss.corpus.paths import Finder, name_key
from signgloss.corpus.prepare.folders import VIDEO_SUFFIX
from signgloss.errors import CorpusError, listed
from signgloss.files import is_file
from signgloss.formats.elan.document import Link, Media


class Library:
    """`files` are gone through only if a video is not at its link."""

    def __init__(self, files: Iterable[Path]) -> None:
        self._finder, self._unseen = Finder(), iter(files)
        self._by_stem: dict[str, list[Path]] = defaultdict(list)
        self._annotated: set[Path] = set()

    def videos_of(self, eaf: Path, links: Sequence[Link]) -> Iterator[Path]:
        """Those of every camera that are here."""
        for link in _videos(eaf, links):
            with suppress(CorpusError):
                if path := self._follow(eaf, link) or self._search(eaf, link):
                    yield path

    def video_of(self, eaf: Path, links: Sequence[Link], camera: str | None) -> Media:
        """The first linked video that is here, of those with `camera` in their name."""
        videos = _videos(eaf, links)
        names = listed([_paths(link)[0].name for link in videos])
        wanted = [v for v in videos if _folded(camera or "") in _folded(_paths(v)[0].name)]
        if not wanted:
            raise CorpusError(f"no video has {camera!r} in its name; it links to {names}")
        for link in wanted:
            if path := self._follow(eaf, link) or self._search(eaf, link):
                as_linked = _folded(path.name) in {_folded(p.name) for p in _paths(link)}
                chosen = len(wanted) > 1 or not as_linked
                return Media(path, link, f"took {path.name} for {names}" if chosen else "")
        raise CorpusError(f"its video was not found ({names}); name its folder with --media")

    def _follow(self, eaf: Path, link: Link) -> Path | None:
        paths = _paths(link)
        places = [eaf.parent / path for path in paths] + [eaf.parent / path.name for path in paths]
        found = (self._finder.find(place, any_case=True) for place in places)
        return next((path for path in found if is_file(path)), None)

    def _search(self, eaf: Path, link: Link) -> Path | None:
        """By name anywhere in the library, and failing that in another format."""
        for path in self._unseen:
            if is_eaf(path):
                self._annotated.add(path.parent)
            if VIDEO_SUFFIX.fullmatch(path.suffix):
                self._by_stem[_folded(path.stem)].append(path)
        for linked in _paths(link):
            # Each folder of .eaf files may have its own front.mp4, which is no stand-in.
            alike = [
                path
                for path in self._by_stem.get(_folded(linked.stem), [])
                if path.parent == eaf.parent or path.parent not in self._annotated
            ]
            same = [path for path in alike if _folded(path.name) == _folded(linked.name)]
            found = same or [path for path in alike if path.parent == eaf.parent] or alike
            if len(found) > 1:
                raise CorpusError(f"its video could be {listed([str(path) for path in found])}")
            if found:
                return found[0]
        return None


def is_eaf(path: Path) -> bool:
    return path.suffix.lower() == ".eaf"


def first_video(eaf: Path, links: Sequence[Link]) -> tuple[Path, Link]:
    """Its name, for when the video itself is not at hand."""
    link = _videos(eaf, links)[0]
    return Path(_paths(link)[0].name), link


def _videos(eaf: Path, links: Sequence[Link]) -> list[Link]:
    videos = [link for link in links if link.urls and not link.sound]
    return videos or [Link([eaf.with_suffix(".mp4").name], 0, False)]


def _paths(link: Link) -> list[PurePosixPath]:
    """ELAN writes spaces as they are and other tools as %20, so both readings are tried."""
    plain = [re.sub(r"^file:(//+(?=/)|//)?", "", url.replace("\\", "/")) for url in link.urls]
    return [PurePosixPath(text) for url in plain for text in dict.fromkeys((unquote(url), url))]


def _folded(name: str) -> str:
    return name_key(name, any_case=True)
