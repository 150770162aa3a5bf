"""The options of the commands that start from clips of single signs."""

from pathlib import Path
from typing import Annotated

import typer

ClipsArgument = Annotated[
    Path, typer.Argument(help="Holds a folder of clips for each sign, or clips such as HELP_1.mp4.")
]
SentencesOption = Annotated[
    int | None,
    typer.Option(min=1, help="How many to splice for each epoch. Default: 280 for 8 glosses."),
]
FpsOption = Annotated[
    float | None,
    typer.Option(min=1, max=120, help="The model's rate. Default: the clips', up to about 10."),
]
SignersOption = Annotated[bool, typer.Option(help="Read signers from file names and the manifest.")]
SignerPatternOption = Annotated[
    str | None, typer.Option(metavar="REGEX", help="Its first group is a file's signer.")
]
ManifestOption = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Real sentences to learn from as well.")
]
NoSigningOption = Annotated[
    Path | None, typer.Option(metavar="FOLDER", help="Videos without signing, to learn to ignore.")
]
