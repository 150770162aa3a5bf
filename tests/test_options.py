"""Each option is declared once, and reaches every interface."""

import json
import shutil
import subprocess
import sys

import httpx
import pytest
from support import SAMPLE, SAMPLES, run, serving
from typer.main import get_command

from signgloss import Result
from signgloss.cli import app
from signgloss.evaluation.system import System
from signgloss.options import Excerpt, Options

NEW_FIELDS = """
    careful: bool = Field(True, description="A switch.")
    hints: tuple[str, ...] | None = Field(None, alias="hint", description="Several texts.")

    def model_post_init(self, _):
        print("given", self.careful, self.hints, file=__import__("sys").stderr, flush=True)


class StreamOptions("""


def test_the_command_line_and_http_offer_every_option(url):
    fields, commands = set(Options.model_fields), get_command(app).commands
    assert {each.name for each in commands["recognize"].params} >= fields
    offered = {each.name for each in commands["evaluate"].params}
    assert fields - offered == set(Excerpt.model_fields)
    route = httpx.get(f"{url}/openapi.json").json()["paths"]["/v1/recognize"]["post"]
    described = {each["description"] for each in route["parameters"]}
    assert described >= {field.description for field in Options.model_fields.values()}


def test_the_command_line_recognises_an_excerpt(demo):
    options = ["--start", 1, "--end", 3, "--cutoff-top-n", 2, "--no-cascade", "--format", "json"]
    result = Result.model_validate_json(run("recognize", SAMPLE, "--model=demo", *options).stdout)
    assert result == demo.recognize(SAMPLE, start=1, end=3, cutoff_top_n=2, cascade=False)
    assert result.duration == pytest.approx(2)


def test_a_new_field_is_all_that_an_option_needs(tmp_path, monkeypatch):
    source = shutil.copytree(SAMPLES.parent, tmp_path / "signgloss") / "options.py"
    source.write_text(source.read_text().replace("\n\n\nclass StreamOptions(", NEW_FIELDS))
    monkeypatch.chdir(tmp_path)  # Where `python -m` looks first.
    (tmp_path / "hints.txt").write_bytes("\ufeffA B\r\n\r\nÉ&C\r\n".encode())
    (tmp_path / "m.csv").write_text(f"video,glosses\n{SAMPLE},WAVE\n")
    with serving("demo") as url:
        command = ["evaluate", "m.csv", "--url", url, "--results", "r.jsonl", "--json"]
        for resumed in (0, 1):
            figures = json.loads(run(*command, "--no-careful", "--hints", "hints.txt").stdout)
            assert figures["resumed"] == resumed
        assert "given False ('A B', 'É&C')" in url.log()
        assert "careful was False and is now True" in run(*command, status=1).stderr

        assert httpx.post(f"{url}/v1/recognize?hint=D", content=SAMPLE.read_bytes()).is_success
        assert "given True ('D',)" in url.log()

        stream = f"import signgloss; next(signgloss.Client('{url}').stream([], hints=['E']), 0)"
        subprocess.run([sys.executable, "-c", stream], capture_output=True)
        assert "given True ('E',)" in url.log()


def test_results_saved_before_an_option_came_count_as_having_its_default(demo):
    now = System.of(demo, Options())
    earlier = now.model_copy(deep=True)
    del earlier.decoding["cutoff_top_n"]
    assert earlier.changes(now) == ""
    narrower = System.of(demo, Options(cutoff_top_n=2))
    assert earlier.changes(narrower) == "cutoff_top_n was 40 and is now 2"
