from html.parser import HTMLParser

import pytest
from support import SAMPLE, SAMPLE_TEXT, run

MARKUP = ["<script>alert(1)</script>", '"><img/src=x>', "<i>{{7*7}}&amp;"]


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.texts = set(), set(), []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attrs)

    def handle_data(self, data):
        self.texts.append(data.strip())


def test_the_page_shows_the_errors_and_keeps_names_as_text(tmp_path):
    name, signer, gloss = MARKUP
    (tmp_path / "r.stm").write_text(f"mild 1 s 0 1 A B\n{name} 1 {signer} 0 1 A {gloss} C D\n")
    (tmp_path / "h.stm").write_text(f"mild 1 s 0 1 A\n{name} 1 s 0 1 A 妈妈 C D E\n", "utf-8")
    run("score", "r.stm", "h.stm", "--report", "page.html", cwd=tmp_path)
    page = Page(tmp_path / "page.html")
    assert set(page.texts) >= {*MARKUP, "WER 50.0%", "plain"}
    assert not page.tags & {"script", "img", "i", "link"}
    assert not page.attributes & {"src", "href"}
    text = " ".join(filter(None, page.texts))
    assert f"{gloss} → 妈妈 1 Deletions B 1 Insertions E 1" in text
    assert f"Found Signed {gloss} 0% 0 1 B 0% 0 1 C 100% 1 1 D 100% 1 1 A 100% 2 2" in text
    # Worst first, and each error has a letter as well as a colour.
    assert text.index(f"A A {gloss} 妈妈 S C C D D \N{EN DASH} E I") < text.index("B \N{EN DASH} D")


def test_frames_are_shown_on_request_and_unmarked_errors_are_counted(tmp_path):
    rows = f"{SAMPLE},{SAMPLE_TEXT}\n{SAMPLE},WAVE\ngone.mp4,WAVE\n"
    (tmp_path / "m.csv").write_text(f"video,glosses\n{rows}")
    command = "evaluate", "m.csv", "--model", "demo", "--report", "page.html", "--frames"
    assert "1 (1 not marked uncertain)" in run(*command, cwd=tmp_path, status=1).stdout
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert page.count('src="data:image/jpeg;base64,/9j/') == 8
    assert "No frames: the video cannot be read" in page


@pytest.mark.parametrize(
    ("report", "cause"), [("nowhere/page.html", "cannot be written"), ("m.csv", "ends in .html")]
)
def test_a_wrong_path_is_noticed_before_anything_is_recognised(tmp_path, report, cause):
    (tmp_path / "m.csv").write_text("video,glosses\ngone.mp4,A\n")
    done = run("evaluate", "m.csv", "--report", report, cwd=tmp_path, status=1)
    assert cause in done.stderr
    assert "gone.mp4" not in done.stderr
