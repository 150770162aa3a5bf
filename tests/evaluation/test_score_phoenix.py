"""Real system outputs, against the counts of the official scripts."""

import csv
import json
import shutil

import pytest
from support import SAMPLE, run

from signgloss import OptionError
from signgloss.evaluation.scored import score_side
from signgloss.evaluation.sides import read_side
from signgloss.evaluation.summary import total
from signgloss.evaluation.wer import Counts


def rows(path, **dialect):
    return list(csv.DictReader(path.read_text().splitlines(), **dialect))


@pytest.mark.parametrize("system", "abcd")
def test_every_official_count_is_reproduced(data, system, tmp_path):
    folder = data / "phoenix"
    by_name = {row.pop("hypothesis"): row for row in rows(folder / "expected.csv")}
    row = by_name[name := f"hypotheses/{system}.ctm"]
    reference, protocol = folder / row.pop("reference"), row.pop("protocol")
    done = run("score", shutil.copy(reference, tmp_path / "r.stm"), folder / name, "--json")
    assert json.loads(done.stdout).items() >= {key: float(row[key]) for key in row}.items()
    if system != "d":
        expected = {}
        for row in rows(folder / f"hypotheses/{system}.per-sentence.tsv", delimiter="\t"):
            right, *wrong = (int(row[key]) for key in ("correct", "sub", "del", "ins"))
            expected[row["id"].lower()] = Counts(right + wrong[0] + wrong[1], *wrong)
        scored = score_side(read_side(reference), read_side(folder / name), protocol)
        assert {each.name.lower(): each.counts for each in scored} == expected


@pytest.mark.parametrize(("split", "deletions"), [("dev", 1), ("test", 5)])
def test_a_perfect_2014t_hypothesis_loses_the_references_repeats(data, split, deletions):
    side = read_side(data / f"phoenix/2014t/PHOENIX-2014-T-groundtruth-{split}.stm")
    counts = total(score_side(side, side, "phoenix2014t"))
    assert counts == Counts(counts.words, deletions=deletions)


def test_no_released_reference_is_taken_for_plain(data, tmp_path):
    for stm in (data / "phoenix").glob("*/*.stm"):
        expected = "phoenix2014t" if stm.parent.name == "2014t" else "phoenix2014"
        assert read_side(shutil.copy(stm, tmp_path / "r.stm")).protocol() == expected
        lines = enumerate(stm.read_text().splitlines())
        (tmp_path / "r.stm").write_text("".join(f"{n} {x.split(' ', 1)[1]}\n" for n, x in lines))
        with pytest.raises(OptionError, match="--protocol"):
            read_side(tmp_path / "r.stm").protocol()


OF_2014, OF_2014T = "03May_2012_Thursday_heute_default-2", "03May_2012_Thursday_tagesschau-21"


@pytest.mark.parametrize(
    ("name", "text", "protocol"),
    [
        ("r.stm", f"{OF_2014} 1 s 0 1 A", "phoenix2014"),
        ("phoenix2014.stm", f"dev/{OF_2014T.lower()} 1 s 0 1 A", "phoenix2014t"),
        ("r.csv", f"video,glosses\ndev/{OF_2014}/1,A", "phoenix2014"),
        ("phoenix.csv", "video,glosses\na.mp4,MORGEN REGEN cl-CAR IX", "plain"),
        ("r.stm", "x 1 s 0.0 1.79769e+308 A", "plain"),
        ("r.stm", f"{OF_2014} 1 s 0 1 A\n{OF_2014T} 1 s 0 1 A", None),
        ("r.stm", f"{OF_2014} 1 s 0 1 A\nx 1 s 0 1 A", None),
        ("r.csv", "video,glosses\na.mp4,__ON__ A", None),
        ("phoenix-dev.stm", "x 1 s 0 1 A", None),
    ],
)
def test_the_protocol_is_told_from_the_content_or_asked_for(tmp_path, name, text, protocol):
    (tmp_path / name).write_text(text)
    if protocol:
        assert read_side(tmp_path / name).protocol() == protocol
    else:
        with pytest.raises(OptionError, match="--protocol"):
            read_side(tmp_path / name).protocol()


@pytest.mark.parametrize(
    "command", ["evaluate m.csv --model demo", "deploy demo --store store --check m.csv"]
)
def test_commands_that_recognise_choose_the_protocol_alike(tmp_path, command):
    (tmp_path / "m.csv").write_text(f"id,video,glosses\n{OF_2014T},{SAMPLE},A\n")
    done = run(*command.split(), cwd=tmp_path)
    assert "phoenix2014t" in done.stdout + done.stderr
    (tmp_path / "m.csv").write_text(f"video,glosses\n{SAMPLE},__ON__\n")
    assert "--protocol" in run(*command.split(), cwd=tmp_path, status=1).stderr
    run(*command.split(), "--protocol", "plain", cwd=tmp_path)
