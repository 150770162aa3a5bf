import csv
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import counting, glosses_by_id, prepare, statistic, write_frames, write_video

from signgloss import CorpusError
from signgloss.corpus.prepare.segmentation import divide, with_inferred_words

DICTIONARY = ["我", "猫", "妈妈\uff08母亲、妈\uff09", "喜欢", "研究", "研究生", "生命", "命"]
CORPUS = "\ufeff000000 我的母亲喜欢猫\ufeff\r\n000001 研究生命\r\n000002 研究 生命\ufeff\r\n"


@pytest.fixture
def csl(tmp_path):
    root = tmp_path / "download/CSL"
    video = write_video(tmp_path / "video.avi", counting(20), codec="mpeg4")
    for number in range(3):
        (folder := root / f"color/{number:06}").mkdir(parents=True)
        for signer in ("P01", "P02", "P40", "P41", "P50"):
            (folder / f"{signer}_s1_{number:02}_0_color.avi").hardlink_to(video)
    (root / "corpus.txt").write_bytes(CORPUS.encode())
    entries = "".join(f"{number:06}\t{entry}\n" for number, entry in enumerate(DICTIONARY))
    (root / "dictionary.txt").write_text(entries, encoding="utf-8")
    return root


def test_split_one_holds_out_signers(csl, tmp_path):
    (csl / "color/000000/P03_s1_00_0_color.avi").write_bytes(b"RIFF")
    done, splits = prepare("csl", csl / "color", tmp_path / "corpus")
    signers = {split: {s.signer for s in sentences} for split, sentences in splits.items()}
    assert signers == {"train": {"P01", "P02"}, "dev": {"P40"}, "test": {"P41", "P50"}}
    assert statistic(done, "frames") == ["120", "60", "120"]
    assert "left out: 000000/P03_s1_00_0_color.avi" in done.stderr


def test_sentences_are_divided_and_each_guess_is_named(csl, tmp_path):
    done, splits = prepare("csl", tmp_path, tmp_path / "corpus")
    labels = [" ".join(sentence.glosses) for sentence in splits["dev"]]
    assert labels == ["我 的 母亲 喜欢 猫", "研究生 命", "研究 生命"]
    assert "kept as glosses: 的\n" in done.stderr
    assert done.stderr.count("more than one way") == 1
    assert "sentence 000001 can be divided" in done.stderr


def test_words_that_the_dictionary_lacks_are_inferred():
    expected = ["我 的 猫", "我 的 学校", "学校 食堂 大", "天天 我", "我 的 小孩子"]
    texts = [sentence.replace(" ", "") for sentence in [*expected, "学校 大"]]
    known = with_inferred_words({"我", "猫", "大", "小", "天", "小孩儿"}, texts)
    assert [" ".join(divide(text, known).words) for text in texts[:-1]] == expected


def test_the_real_sentences_get_their_usual_glosses(data, csl, tmp_path):
    for name in ("corpus.txt", "dictionary.txt"):
        shutil.copyfile(data / "csl" / name, csl / name)
    shutil.rmtree(csl / "color")
    for number in range(100):
        (folder := csl / f"color/{number:06}").mkdir(parents=True)
        for signer in ("P01", "P02", "P41") if number == 0 else ("P01",):
            (folder / f"{signer}_s1.avi").hardlink_to(tmp_path / "video.avi")
    _, splits = prepare("csl", csl, tmp_path / "corpus")
    ours = {s.id[:6]: " ".join(s.glosses) for s in splits["train"]}
    with (data / "csl/expected.csv").open(encoding="utf-8") as file:
        differing = {n: ours[n] for n, usual in list(csv.reader(file))[1:] if ours[n] != usual}
    # The usual glosses have 他人 and, only here, 他的 as one word.
    assert differing == {"000078": "引导 他 人 成功", "000093": "观察 他 的 情况"}


def test_an_empty_dictionary_is_refused(csl, tmp_path):
    (csl / "dictionary.txt").write_text("")
    with pytest.raises(CorpusError, match=r"dictionary\.txt is empty"):
        prepare("csl", csl, tmp_path / "corpus")


def test_the_papers_split_holds_out_named_sentences(csl, tmp_path):
    _, splits = prepare("csl", csl, tmp_path / "corpus", "--test-sentences", "000001-2")
    numbers = {split: {s.id[:6] for s in sentences} for split, sentences in splits.items()}
    assert numbers == {"train": {"000000"}, "dev": {"000000"}, "test": {"000001", "000002"}}
    with pytest.raises(CorpusError, match="no video of sentence 7"):
        prepare("csl", csl, tmp_path / "other", "--test-sentences", "1,7")


@given(st.sets(st.text("abc", min_size=1, max_size=3), min_size=1), st.data())
def test_text_made_of_words_is_divided_into_no_more_of_them(dictionary, data):
    made = data.draw(st.lists(st.sampled_from(sorted(dictionary)), max_size=6))
    words, tied = divide("".join(made), dictionary)
    assert "".join(words) == "".join(made)
    assert set(words) <= dictionary
    assert len(words) < len(made) or list(words) == made or (tied and len(words) == len(made))


def test_csl_daily_names_both_of_its_odd_sentences(tmp_path):
    names = ["S000000_P0000_T00", "S000001_P0004_T00", "S000002_P0000_T00", "S000007_P0003_T00"]
    (frames := tmp_path / "CSL-Daily/sentence/frames_512x512").mkdir(parents=True)
    (labels := tmp_path / "CSL-Daily/sentence_label").mkdir()
    for name in [*names, "S000005_P0004_T00"]:
        write_frames(frames / name, counting(3), "jpg")
    rows = [f'{at}|{name}|3|你 好|"你 好|你好|l' for at, name in enumerate(names)]
    rows.insert(0, "index|name|length|gloss|char|word|postag")
    (labels / "video_map.txt").write_text("\n".join(rows), encoding="utf-8")
    split = "name|split\n{}|train\n{}|dev\n{}|test\nS000005_P0004_T00|train\n".format(*names)
    (labels / "split_1.txt").write_text(split)
    done, splits = prepare("csl-daily", frames, tmp_path / "corpus")
    assert glosses_by_id(splits) == dict.fromkeys(names[:3], "你 好")
    assert [(s.signer, s.excerpt.fps) for s in splits["dev"]] == [("P0004", 30)]
    assert "left out: S000005_P0004_T00: video_map.txt has no annotation" in done.stderr
    assert "left out: S000007_P0003_T00: split_1.txt does not list it" in done.stderr
