"""Runs survive kills, share out over processes, and are never overwritten."""

import errno
import json
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file
from support import COMMAND, TINY, counting, tiny_recipe, write_frames
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from signgloss import DeviceError, Recognizer, TrainingError
from signgloss.corpus.manifest import read_manifest
from signgloss.evaluation.wer import Counts
from signgloss.model.folder import ModelFolder
from signgloss.training.data.corpus import open_corpus
from signgloss.training.data.examples import Sentences
from signgloss.training.data.pictures import Pictures
from signgloss.training.export import export, write_draft
from signgloss.training.export.fitting import choose_precision
from signgloss.training.recipe import load_recipe
from signgloss.training.runner.batches import Batches
from signgloss.training.runner.processes import Processes
from signgloss.training.runner.run import Epoch, Run, best_epoch
from signgloss.training.runner.sharing import Cache
from signgloss.training.train import open_trainer, train
from signgloss.training.trainer import Trainer

SHORT = ["warmup.epochs=2", "refine.epochs=2", "cma.epochs=3"]


def log_of(run):
    return [json.loads(line) for line in (run / "log.jsonl").read_text().splitlines()]


def assert_same_tensors(first, second):
    assert first.keys() == second.keys()
    assert [name for name in first if not torch.equal(first[name], second[name])] == []


def assert_same_run(first, second):
    assert log_of(first) == log_of(second)
    for name in ("best.safetensors", "checkpoint.safetensors"):
        assert_same_tensors(load_file(first / name), load_file(second / name))


def launch_two(script, *arguments, **environment):
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    launch += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    subprocess.run(
        [*launch, Path(__file__).with_name(script), *arguments],
        check=True,
        timeout=300,
        env=os.environ | environment | {"PYTHONPATH": os.pathsep.join(sys.path)},
    )


@pytest.fixture(scope="module")
def unbroken(corpus, tmp_path_factory):
    out = tmp_path_factory.mktemp("unbroken") / "run"
    train(corpus, out, tiny_recipe(*SHORT))
    return out


def test_a_run_logs_every_term(unbroken):
    log = log_of(unbroken)
    assert [entry["stage"] for entry in log] == ["warmup"] * 2 + ["refine 1"] * 2 + ["cma 1"] * 3
    terms = {"loss", "ctc", "pseudo_ctc", "semantic", "video_anchor", "text_anchor", "conv_ctc"}
    assert set(log[-1]["losses"]) == terms
    events = EventAccumulator(str(unbroken / "tensorboard")).Reload()
    assert set(events.Tags()["scalars"]) == terms | {"dev_wer"}
    assert (unbroken / "curves.png").read_bytes().startswith(b"\x89PNG")
    assert not (unbroken / ".signgloss-cache").exists()


def test_a_killed_run_resumes_and_ends_where_an_unbroken_one_does(unbroken, corpus, tmp_path):
    out = tmp_path / "run"
    command = [*COMMAND, "train", corpus, "--out", out, "--recipe", TINY]
    process = subprocess.Popen([*command, *(f"--set={each}" for each in SHORT)])
    try:
        while not (out / "log.jsonl").exists():
            assert process.poll() is None
            time.sleep(0.01)
        with pytest.raises(TrainingError, match="another process is training"):
            train(corpus, out, tiny_recipe(*SHORT))
    finally:
        process.kill()
        process.wait()
    assert "cma 1" not in Run(out).read_state().finished
    train(corpus, out, tiny_recipe(*SHORT))
    assert_same_run(out, unbroken)


def test_stopping_after_every_checkpoint_changes_nothing(unbroken, corpus, tmp_path, monkeypatch):
    save = Run.save_checkpoint

    def save_and_stop(*arguments, **groups):
        save(*arguments, **groups)
        raise KeyboardInterrupt

    monkeypatch.setattr(Run, "save_checkpoint", save_and_stop)
    for _ in range(7 + 3):  # Epochs and stages.
        with pytest.raises(KeyboardInterrupt):
            train(corpus, tmp_path / "run", tiny_recipe(*SHORT))
    train(corpus, tmp_path / "run", tiny_recipe(*SHORT))
    assert_same_run(tmp_path / "run", unbroken)
    events = EventAccumulator(str(tmp_path / "run/tensorboard")).Reload()
    assert [event.step for event in events.Scalars("loss")] == list(range(1, 8))


def test_ablations_that_share_a_cache_decode_and_train_their_common_stages_once(
    unbroken, corpus, tmp_path, monkeypatch
):
    trained, decoded, train_stage, read = [], [], Trainer._train, Pictures.read
    monkeypatch.setattr(
        Trainer, "_train", lambda t, name: trained.append(name) or train_stage(t, name)
    )
    monkeypatch.setattr(
        Pictures, "read", lambda p, row: (decoded.append(row.id) or x for x in read(p, row))
    )
    for variant in ("ctc", "video", "text", "full"):
        recipe = tiny_recipe(*SHORT, f"cma.variant={variant}")
        train(corpus, tmp_path / variant, recipe, cache=tmp_path / "cache")
        if variant == "ctc":
            decoded.clear()
    assert trained == ["warmup", "refine 1", *["cma 1"] * 4]
    tested = {each.id for each in read_manifest(corpus / "test.csv")}
    assert set(decoded) <= tested
    assert_same_run(tmp_path / "full", unbroken)

    # One that was stopped in mid-stage takes the stage that another has finished since.
    stopped = Run(shutil.copytree(tmp_path / "full", tmp_path / "stopped"))
    state = stopped.read_state()
    stopped.save_state(state.model_copy(update={"finished": [], "history": state.history[:1]}))
    trained.clear()
    train(corpus, stopped.folder, recipe, cache=tmp_path / "cache")
    assert (trained, log_of(stopped.folder)) == ([], log_of(unbroken))

    other = tiny_recipe(*SHORT, "refine.learning_rate=1e-3")
    train(corpus, tmp_path / "other", other, cache=tmp_path / "cache")
    assert trained == ["refine 1", "cma 1"]


def test_a_shared_cache_tells_other_pixels_in_files_of_the_same_name_and_size(corpus, tmp_path):
    copy = shutil.copytree(corpus, tmp_path / "copy")
    identities = [open_corpus(each).identity() for each in (corpus, corpus, copy)]
    os.utime(copy / "videos/train_003.mp4")
    assert identities[0] == identities[1]
    assert len({*identities, open_corpus(copy).identity()}) == 3


def test_features_are_not_shared_between_encoders_that_pool_differently(corpus, tmp_path):
    for pooling in ("max", "mean"):
        settings = "rounds=0", "warmup.frozen_views=1", "model.depth=3", f"model.pooling={pooling}"
        train(corpus, tmp_path / pooling, tiny_recipe(*settings), max_steps=1, cache=tmp_path / "c")
    assert log_of(tmp_path / "max")[0]["losses"] != log_of(tmp_path / "mean")[0]["losses"]


def test_a_shared_cache_tells_frames_that_were_rewritten_in_place(tmp_path):
    frames = write_frames(tmp_path / "frames", counting(3))
    for split in ("train", "dev"):
        (tmp_path / f"{split}.csv").write_text("video,fps,glosses\nframes,25,A\n")
    before = open_corpus(tmp_path).identity()
    for frame in frames.iterdir():
        os.utime(frame, (1, 1))
    assert open_corpus(tmp_path).identity() != before


def test_a_second_run_waits_for_the_entry_that_another_is_making(tmp_path):
    cache, order = Cache(tmp_path, "", Processes(torch.device("cpu")), shared=True), []

    def second():
        with cache.entry("stages", "a"):
            order.append("second")

    with ThreadPoolExecutor(1) as pool, cache.entry("stages", "a"):
        pool.submit(second)
        time.sleep(0.2)
        order.append("first")
    assert order == ["first", "second"]


def test_a_finished_run_that_is_given_more_epochs_ends_as_a_longer_one(corpus, tmp_path):
    def steady(*settings):
        return tiny_recipe("warmup.epochs=1", "refine.epochs=1", "cma.schedule=constant", *settings)

    train(corpus, tmp_path / "long", steady("cma.epochs=3", "rounds=2"), max_steps=9)
    for settings in (["cma.epochs=1"], ["cma.epochs=3"], ["cma.epochs=3", "rounds=2"]):
        train(corpus, tmp_path / "run", steady(*settings), max_steps=9)
    assert_same_run(tmp_path / "run", tmp_path / "long")
    for setting, cause in [
        ("warmup.epochs=2", "warmup cannot be given more epochs"),
        ("cma.epochs=2", "another cma.epochs"),
    ]:
        with pytest.raises(TrainingError, match=cause):
            train(
                corpus, tmp_path / "run", steady("cma.epochs=3", "rounds=2", setting), max_steps=9
            )


def test_export_says_whose_weights_it_takes_and_can_take_a_stages(unbroken, tmp_path, said):
    run = Run(shutil.copytree(unbroken, tmp_path / "run"))
    state = run.read_state()
    for epoch in state.history:
        epoch.dev = epoch.dev and epoch.dev | {"wer": epoch.epoch + (epoch.stage != "warmup")}
    run.save_state(state)
    run.save_best(run.load_best("warmup"))
    for stage, weights in ((None, "warmup, epoch 1"), ("cma", "cma 1, epoch 1")):
        (folder := tmp_path / weights).mkdir()
        write_draft(run, folder, "", stage)
        assert ModelFolder(folder).card.weights == weights
        assert ("owe nothing to CMA" in said()) == (stage is None)
    assert len({(each / "sequence.onnx").read_bytes() for each in tmp_path.glob("*epoch*")}) == 2
    with pytest.raises(TrainingError, match="warmup, cma 1"):
        write_draft(run, tmp_path, "", "refine")


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine with no GPU")
def test_a_gpu_recipe_does_not_start_on_a_cpu_that_was_not_asked_for(corpus, tmp_path):
    for recipe, device in ((load_recipe("paper"), "auto"), (tiny_recipe(), "cuda")):
        with pytest.raises(DeviceError, match="add --device cpu"):
            train(corpus, tmp_path / "run", recipe, device=device)
    assert not (tmp_path / "run").exists()


def test_worker_processes_load_the_same_batches(corpus, tmp_path):
    with open_trainer(corpus, tmp_path, recipe := tiny_recipe()) as trainer:
        sentences = Sentences(trainer.data, recipe.augment, recipe.warmup, {})
        batches = Batches(sentences, 2, trainer.processes, 0, "warmup")
        for own, other in zip(*(batches.load(range(5, 9), n) for n in (0, 1)), strict=True):
            for a, b in zip(own.examples, other.examples, strict=True):
                assert torch.equal(a.inputs, b.inputs)
                assert (a.videos, [*map(tuple, a.labels)]) == (b.videos, [*map(tuple, b.labels)])


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_on_cuda_batch_norm_takes_in_every_processes_frames(corpus, tmp_path):
    launch_two("encode_on_one_gpu.py", corpus, tmp_path)
    first, second = (torch.load(tmp_path / f"{rank}.pt") for rank in (0, 1))
    assert torch.equal(first["running"], second["running"])
    assert torch.allclose(first["running"], first["of all"], atol=5e-3)
    assert not torch.allclose(first["running"], first["of its own"], atol=5e-3)


def test_another_recipe_corpus_or_folder_is_never_overwritten(unbroken, corpus, tmp_path):
    before = (unbroken / "checkpoint.safetensors").read_bytes()
    changed = shutil.copytree(corpus, tmp_path / "changed")
    (changed / "dev.csv").write_text((corpus / "test.csv").read_text())
    for arguments, options, cause in [
        ((corpus, unbroken, tiny_recipe(*SHORT, "cma.weight=0.5")), {}, "another cma.weight"),
        ((changed, unbroken, tiny_recipe(*SHORT)), {}, "another corpus"),
        ((corpus, unbroken, tiny_recipe(*SHORT)), {"max_steps": 1}, "another max_steps"),
        ((corpus, changed, tiny_recipe(*SHORT)), {}, "is not a run"),
    ]:
        with pytest.raises(TrainingError, match=cause):
            train(*arguments, **options)
    assert (unbroken / "checkpoint.safetensors").read_bytes() == before


@pytest.mark.parametrize("name", ["run.json", "checkpoint.safetensors", "alignment-1.json"])
def test_a_passing_disk_error_never_restarts_a_run(corpus, tmp_path, monkeypatch, name):
    out, recipe, stat = tmp_path / "run", tiny_recipe(), os.stat
    with open_trainer(corpus, out, recipe, 1) as trainer:
        trainer.run_stage("warmup")
        trainer.run_stage("refine 1")
    before = {path: path.read_bytes() for path in (*out.glob("*.safetensors"), out / name)}

    def failing(path, **options):
        if path == out / name:
            raise OSError(errno.EIO, "Input/output error")
        return stat(path, **options)

    monkeypatch.setattr(os, "stat", failing)
    with pytest.raises(OSError, match="Input/output"):
        train(corpus, out, recipe, max_steps=1)
    assert {path: path.read_bytes() for path in before} == before


def test_a_run_does_not_resume_with_other_rows_left_out(corpus, tmp_path):
    copy = shutil.copytree(corpus, tmp_path / "corpus")
    video = copy / "videos/train_003.mp4"
    whole = video.read_bytes()
    video.write_bytes(bytes(len(whole)))
    with open_trainer(copy, tmp_path / "run", tiny_recipe(), 1) as trainer:
        trainer.run_stage("warmup")
    video.write_bytes(whole)
    with pytest.raises(TrainingError, match="other rows"):
        train(copy, tmp_path / "run", tiny_recipe(), max_steps=1)


def test_retraining_keeps_the_weights_of_glosses_that_remain(unbroken, corpus, tmp_path):
    changed = shutil.copytree(corpus, tmp_path / "changed")
    (changed / "train.csv").write_text((corpus / "train.csv").read_text().replace("WAVE", "AHOY"))
    was, old = Run(unbroken).read_info().vocabulary, Run(unbroken).load_best()
    arguments = changed, tmp_path / "run"
    with open_trainer(*arguments, tiny_recipe(), start_from=unbroken) as trainer:
        now, new = trainer.data.vocabulary, trainer.network
    assert now == ["AHOY", *was[:-1]]
    assert_same_tensors(new.spatial.state_dict(), old.spatial.state_dict())
    rows, old_rows = new.sequence.classifier.weight.cpu(), old.sequence.classifier.weight
    assert torch.equal(rows[[0, *range(2, len(rows))]], old_rows[:-1])
    assert not torch.equal(rows[1], old_rows[-1])
    with pytest.raises(TrainingError, match=r"another model\.width"):
        train(*arguments, tiny_recipe("model.width=8"), start_from=unbroken)


def test_two_processes_end_with_equal_weights_and_count_dev_once(corpus, tmp_path):
    # A batch of one leaves a process with no example; one of three is shared unevenly.
    settings = [*SHORT, "warmup.batch_size=1", "cma.batch_size=3"]
    launch_two("train_and_keep_weights.py", corpus, tmp_path, *settings, CUDA_VISIBLE_DEVICES="")
    assert_same_tensors(*(torch.load(tmp_path / f"{rank}.pt") for rank in (0, 1)))
    words = sum(len(sentence.glosses) for sentence in read_manifest(corpus / "dev.csv"))
    assert [e["dev"]["words"] for e in log_of(tmp_path / "run") if "dev" in e] == [words] * 5


@pytest.mark.parametrize(
    ("variant", "terms"),
    [
        ("ctc", set()),
        ("video", {"semantic", "text_anchor"}),
        ("text", {"semantic", "video_anchor"}),
    ],
)
def test_each_ablation_trains_its_own_terms(corpus, tmp_path, variant, terms):
    recipe = tiny_recipe(f"cma.variant={variant}", "rounds=2", "auxiliary.conv_ctc=0")
    train(corpus, tmp_path, recipe, max_steps=1)
    last = log_of(tmp_path)[-1]
    assert (last["stage"], set(last["losses"])) == ("cma 2", {"loss", "ctc", *terms})


@pytest.mark.parametrize("name", ["paper", "resnet18"])
def test_the_gpu_recipes_run_every_stage_and_export(corpus, tmp_path, name):
    small = ["model.pretrained=false", "model.resize=72", "model.size=64", "refine.batch_size=4"]
    small += ["model.width=128", "model.hidden=64"]
    train(corpus, tmp_path / "run", load_recipe(name, small), max_steps=1, device="cpu")
    assert [entry["stage"] for entry in log_of(tmp_path / "run")] == ["warmup", "refine 1", "cma 1"]
    export(tmp_path / "run", tmp_path / "model")
    result = Recognizer(tmp_path / "model").recognize(corpus / "videos/test_000.mp4")
    assert len(result.candidates) == 5


def test_cuda_is_left_fp32_if_fp16_overflows_or_loses_on_dev(corpus, tmp_path, monkeypatch, said):
    def overflow(*_):
        raise DeviceError("not finite")

    def four_more_errors(fp32, other, faster="int8"):
        return choose_precision(fp32, other + Counts(0, 4), faster)

    train(corpus, tmp_path / "run", tiny_recipe(), max_steps=1)
    for name, fault in (("halve", overflow), ("choose_precision", four_more_errors)):
        with monkeypatch.context() as patch:
            patch.setattr(f"signgloss.training.export.fitting.{name}", fault)
            card = export(tmp_path / "run", tmp_path / name)
        assert "fp16 is left out" in said()
        assert ("fp16" in card.dev) == (fault is four_more_errors)
        assert ModelFolder(tmp_path / name).cuda_precision == "fp32"
        assert not (tmp_path / name / "encoder.fp16.onnx").exists()


def test_divergence_stops_the_run_and_is_never_saved(corpus, tmp_path):
    with pytest.raises(TrainingError, match="warmup has diverged"):
        train(corpus, tmp_path, tiny_recipe("warmup.learning_rate=1e30"))
    assert not (tmp_path / "best.safetensors").exists()


def test_the_best_epoch_has_the_lowest_dev_wer_and_is_the_latest_of_equals():
    wers = [9, 4, None, 4, 7]
    epochs = [
        Epoch(stage="s", epoch=at, losses={}, dev=wer and {"wer": wer})
        for at, wer in enumerate(wers)
    ]
    assert best_epoch(epochs) is epochs[3]
