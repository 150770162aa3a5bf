"""The ELAN files that the command line names, and their videos."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from signgloss.cli.recognize.origins import RECORD
from signgloss.cli.recognize.videos import VideoPath, absolute, find_videos
from signgloss.corpus.prepare.elan.media import Library, is_eaf
from signgloss.corpus.prepare.folders import files_under
from signgloss.errors import CorpusError
from signgloss.files import exists, is_dir
from signgloss.formats.elan.document import Document, Media
from signgloss.formats.elan.writing import MADE_BY


@dataclass
class ElanFiles:
    media: Path | None = None
    camera: str | None = None
    _libraries: dict[Path, Library] = field(default_factory=dict)
    _last: tuple[Document, Media] | None = None

    def find(self, given: Path, out: Path | None, *, wanted: bool) -> list[VideoPath]:
        """Like `find_videos`. In a folder, ELAN files stand in for their videos if `wanted`."""
        found = find_videos(given)
        if not is_dir(given):
            self._libraries[given] = Library(files_under(self.media or given.parent))
            return found
        videos = [each for each in found if each.path != given]
        if videos and not wanted:
            return found
        files = list(files_under(given))
        library = Library(files_under(self.media) if self.media else files)
        eafs, annotated = [], set()
        for path in filter(is_eaf, files):
            links = []
            # Whoever opens it names the fault.
            with suppress(CorpusError):
                document = Document(path)
                if _is_output(document, given, out, bool(videos)):
                    continue
                links = document.links
            annotated |= set(map(absolute, library.videos_of(path, links)))
            eafs.append(VideoPath(path, path.relative_to(given)))
            self._libraries[path] = library
        if not eafs:
            return found
        return [*eafs, *(each for each in videos if absolute(each.path) not in annotated)]

    def open(self, path: Path) -> tuple[Document, Media] | None:
        """None for what is not an ELAN file. Only one is kept, since they can be large."""
        if path not in self._libraries or not is_eaf(path):
            return None
        if not self._last or self._last[0].path != path:
            document = Document(path)
            media = self._libraries[path].video_of(path, document.links, self.camera)
            self._last = document, media
        return self._last

    def video(self, path: Path) -> Path:
        return opened[1].path if (opened := self.open(path)) else path

    def as_videos(self, found: Iterable[VideoPath]) -> list[VideoPath]:
        """For output that goes by the video's name."""
        videos = []
        for each in found:
            video = each.path
            with suppress(CorpusError, OSError):
                video = self.video(each.path)
            videos.append(each if video == each.path else VideoPath(video, Path(video.name)))
        return videos


def _is_output(document: Document, given: Path, out: Path | None, among_videos: bool) -> bool:
    """Whether it is only what a run on this folder wrote, into the folder itself."""
    if not any(name.startswith(MADE_BY) for name in document.properties):
        return False
    folder, given = document.path.parent.resolve(), given.resolve()
    if out and out.resolve().is_relative_to(given) and folder.is_relative_to(out.resolve()):
        return True
    # With no videos about, the folder that was given is a run's output, to be recognised again.
    return among_videos and folder != given and exists(folder / RECORD)
