"""signgloss recognize"""

from collections.abc import Callable
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Annotated

import typer

from signgloss.cli.console import console, in_words, suggest
from signgloss.cli.options import (
    CameraOption,
    DeviceOption,
    MaxPixelsOption,
    MaxSecondsOption,
    MediaOption,
    ModelOption,
    UrlOption,
    chosen_limits,
    open_recognizer,
    recognition_options,
    with_remedy,
)
from signgloss.cli.recognize.bars import with_bars
from signgloss.cli.recognize.elan import ElanFiles
from signgloss.cli.recognize.origins import Origins, VideoBytes
from signgloss.cli.recognize.output import Form, Output
from signgloss.cli.recognize.sheet import Sheet
from signgloss.cli.recognize.tally import Tally
from signgloss.cli.recognize.videos import VideoPath, absolute
from signgloss.cli.recognize.within import Within
from signgloss.client.http import Client
from signgloss.corpus.prepare.elan.media import is_eaf
from signgloss.corpus.prepare.folders import existing
from signgloss.errors import CorpusError, OptionError, VideoError
from signgloss.evaluation.system import System, model_of
from signgloss.files import exists
from signgloss.formats.elan.writing import GLOSS_TIER, SENTENCE_TIER
from signgloss.model.recognizer import Recognizer
from signgloss.options import Options
from signgloss.results import Result


@recognition_options()
def recognize(
    videos: Annotated[
        list[Path],
        typer.Argument(help="Videos, folders of frames, ELAN files, or folders of these."),
    ],
    *,
    model: ModelOption = None,
    url: UrlOption = None,
    device: DeviceOption = "auto",
    options: Options,
    form: Annotated[
        Form | None,
        typer.Option(
            "--format",
            help="json is one line a video. Default: text, or eaf for ELAN files with --out.",
        ),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Write a file a video here, and overwrite none."),
    ] = None,
    accept_existing: Annotated[
        bool, typer.Option("--accept-existing", help="Take the files in --out to be up to date.")
    ] = False,
    show: Annotated[
        Path | None,
        typer.Option(metavar="PICTURE.png", help="Draw what the model looked at in one video."),
    ] = None,
    within: Annotated[
        str | None,
        typer.Option(metavar="TIER", help="Recognise each annotation of this ELAN tier."),
    ] = None,
    align: Annotated[
        bool, typer.Option("--align", help="Time the glosses that are written in them.")
    ] = False,
    media: MediaOption = None,
    camera: CameraOption = None,
    max_seconds: MaxSecondsOption = None,
    max_pixels: MaxPixelsOption = None,
) -> None:
    """Recognise the signing in videos."""
    if accept_existing and not out:
        raise OptionError("--accept-existing has no effect without --out")
    if show and url:
        raise OptionError("--show needs the model on this machine, so it does not work with --url")
    tally, elan, parts = (
        Tally(),
        ElanFiles(media and existing(media), camera),
        Within(within, align),
    )
    parts.check(options)
    for_elan = form == "eaf" or bool(within or media or camera)
    found = _find(videos, partial(elan.find, out=out, wanted=for_elan), tally)
    eafs = [is_eaf(each.path) for each in found]
    if (within or media or camera) and found and not any(eafs):
        raise OptionError("--within, --media and --camera are for ELAN files, and there are none")
    form = form or ("eaf" if out and eafs and (all(eafs) or for_elan) else "text")
    if show and len(found) > 1:
        raise OptionError(f"--show draws one video, and there are {len(found)}; name one")
    output, sheet = Output(found, form, out, elan), Sheet(show) if show else None
    watch = sheet.watch if sheet else None
    limits = chosen_limits(url, seconds=max_seconds, pixels=max_pixels)
    recognizer = open_recognizer(model, url, device, limits)
    job = _Job(recognizer, options, output, tally, accept_existing, elan, parts)
    try:
        for done, (video, _) in enumerate(found):
            shown = partial(with_bars, recognizer, done=done, total=len(found), watch=watch)
            once = cache(partial(job.recognize, video, shown))
            try:
                job.do(video, once)
                if sheet:
                    sheet.write(once())
            except BrokenPipeError:
                raise  # Nobody is reading the rest.
            except (VideoError, OptionError, CorpusError, OSError, MemoryError) as error:
                tally.fail(video, with_remedy(in_words(error), url))
    finally:
        tally.show()
    if out and form == "eaf" and tally.recognised:
        prefix = output.tier_prefix
        tiers = ["--gloss-tier", prefix + GLOSS_TIER, "--sentence-tier", prefix + SENTENCE_TIER]
        console.print("Correct the glosses in ELAN before you train on them.")
        suggest("prepare", "elan", out, "--out", "corpus", *tiers)
    raise typer.Exit(bool(tally.failed or tally.stale or tally.left_out))


class _Job:
    """Writing the results that are missing, and checking those that are there."""

    def __init__(
        self,
        recognizer: Recognizer | Client,
        options: Options,
        output: Output,
        tally: Tally,
        accept_existing: bool,
        elan: ElanFiles,
        within: Within,
    ) -> None:
        self._elan, self._within = elan, within
        self._recognizer, self._options = recognizer, options
        self._output, self._tally, self._accept_existing = output, tally, accept_existing
        self._origins = Origins()

    def recognize(self, video: Path, recognise: Callable[[Path, Options], Result]) -> Result:
        if not (opened := self._elan.open(video)):
            if self._within.tier:
                raise OptionError("it has no ELAN file, which --within needs")
            return recognise(video, self._options)
        (document, media), name = opened, typer.format_filename(video)
        if media.remark:
            console.print(f"{name}: {media.remark}")
        result, left_out = self._within.recognize(
            document, media, self._options, partial(recognise, media.path), self._glosses
        )
        self._tally.left_out += [f"{name}: {each}" for each in left_out]
        return result

    def do(self, video: Path, recognise: Callable[[], Result]) -> None:
        file = self._output.file(video)
        if file and exists(file, follow_symlinks=False):
            if is_eaf(video) and file.resolve() == video.resolve():
                raise OptionError("its copy would take its place; give another --out")
            if cause := self._staleness(video, file, recognise):
                self._tally.leave_stale(video, file, cause)
            else:
                self._tally.skip(video, file)
            return
        self._output.check(video)
        source = self._source(video) if file else None
        result = recognise()
        self._output.put(video, result)
        if file and source:
            self._origins.record(file, source, self._system(source, result))
        self._tally.add(video, result)

    def _staleness(self, video: Path, file: Path, recognise: Callable[[], Result]) -> str:
        source, result = self._source(video), None
        cause = self._origins.staleness(file, source, self._system(source))
        if cause == "" or (cause and not self._accept_existing):
            return cause
        if not self._accept_existing:
            # With no record, the only evidence is that the video still gives this very result.
            result = recognise()
            if not self._output.holds(video, result):
                return "its origin is unknown, and the video now gives another result"
        self._origins.record(file, source, self._system(source, result))
        return ""

    def _system(self, source: VideoBytes, result: Result | None = None) -> System:
        system = self._current
        if result and result.model != system.model:
            # The service has been given another model since it was asked.
            del self._current
            system = self._current.model_copy(update={"model": result.model})
        fps = self._options.fps if source.is_folder else None
        system = system.with_excerpt(self._options.model_copy(update={"fps": fps}))
        tiers = {"within": self._within.tier, "align": self._within.align}
        chosen = {name: value for name, value in tiers.items() if value}
        return system.model_copy(update={"decoding": system.decoding | chosen})

    def _source(self, video: Path) -> VideoBytes:
        found = self._elan.video(video)
        return VideoBytes(found, video if found != video else None)

    def _glosses(self) -> list[str]:
        return model_of(self._recognizer).glosses

    @cached_property
    def _current(self) -> System:
        return System.of(self._recognizer, self._options)


def _find(
    arguments: list[Path], find: Callable[[Path], list[VideoPath]], tally: Tally
) -> list[VideoPath]:
    """Each video once, however often it is named."""
    found: dict[Path, VideoPath] = {}
    for given in arguments:
        try:
            for video in find(given):
                found.setdefault(absolute(video.path), video)
        except OSError as error:
            tally.fail(given, error)
    return list(found.values())
