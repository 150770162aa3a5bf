import copy

import pytest
import timm
import torch
import torchvision
from hypothesis import given
from hypothesis import strategies as st
from support import tiny_recipe
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from signgloss import TrainingError
from signgloss.evaluation.wer import Counts
from signgloss.model.search.timing import steps_in
from signgloss.training import encoding
from signgloss.training.blstm import run_blstm
from signgloss.training.data.pictures import augment_pictures
from signgloss.training.export import graphs
from signgloss.training.export.fitting import choose_precision
from signgloss.training.network import SequenceModel, SpatialEncoder, TemporalEncoder
from signgloss.training.recipe import load_recipe
from signgloss.training.runner.optimisers import build_optimiser, cosine, plateau


@given(st.lists(st.integers(1, 40), min_size=1, max_size=4))
def test_a_sentence_scores_the_same_alone_and_in_a_padded_batch(lengths):
    torch.manual_seed(0)
    model = SequenceModel(6, 5, tiny_recipe().model).eval()
    features = torch.randn(sum(lengths), 6)
    batch, _ = model(features, lengths)
    assert batch.steps.tolist() == [steps_in(length) for length in lengths]
    for sentence, padded, steps in zip(features.split(lengths), *batch[1:], strict=True):
        assert torch.allclose(model.alone(sentence), padded[:steps], atol=1e-5)


@given(st.lists(st.integers(1, 9), min_size=1, max_size=4))
def test_the_blstm_gives_what_torch_does_for_packed_sequences(lengths):
    torch.manual_seed(0)
    blstm = torch.nn.LSTM(3, 4, 2, bidirectional=True, batch_first=True)
    padded, lengths = torch.randn(len(lengths), max(lengths), 3), torch.tensor(lengths)
    packed = pack_padded_sequence(padded, lengths, batch_first=True, enforce_sorted=False)
    expected, found = (
        pad_packed_sequence(blstm(packed)[0], True)[0],
        run_blstm(blstm, padded, lengths),
    )
    assert torch.allclose(found, expected, atol=1e-5)
    gradients = (
        torch.autograd.grad(x.square().sum(), [*blstm.parameters()]) for x in (found, expected)
    )
    assert all(torch.allclose(a, b, atol=1e-4) for a, b in zip(*gradients, strict=True))


def test_the_convolutions_see_sixteen_frames():
    torch.manual_seed(0)
    frames = torch.randn(1, 64, 4, requires_grad=True)
    TemporalEncoder(4, 32)(frames)[0, 8].sum().backward()
    assert frames.grad.any(dim=2).sum() == 16


def test_googlenet_loads_torchvisions_weights_from_a_file(tmp_path):
    theirs = torchvision.models.googlenet(transform_input=True, init_weights=False).eval()
    torch.save(theirs.state_dict(), tmp_path / "weights.pth")
    recipe = load_recipe("paper", [f"model.pretrained={tmp_path / 'weights.pth'}"])
    pictures = torch.randint(0, 256, (1, 224, 224, 3), dtype=torch.uint8)
    normalise = torchvision.transforms.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
    theirs.fc = torch.nn.Identity()
    expected = theirs(normalise(pictures.permute(0, 3, 1, 2) / 255))
    assert torch.allclose(SpatialEncoder(recipe.model)(pictures), expected, atol=1e-5)


def from_file(path, backbone="test_resnet", depth=0):
    settings = f"model.backbone={backbone}", f"model.depth={depth}", f"model.pretrained={path}"
    return SpatialEncoder(tiny_recipe(*settings).model)


@pytest.mark.parametrize(
    ("backbone", "depth", "classes"),
    [("test_resnet", 0, 1000), ("test_resnet", 3, 7), ("test_convnext", 2, 0), ("test_vit", 0, 5)],
)
def test_a_weights_file_is_loaded_whatever_its_classifier(tmp_path, backbone, depth, classes):
    theirs = timm.create_model(backbone, num_classes=classes)
    torch.save({f"module.{k}": v for k, v in theirs.state_dict().items()}, tmp_path / "a.pth")
    kernels = [each for each in theirs.parameters() if each.ndim == 4]
    loaded = [p for p in from_file(tmp_path / "a.pth", backbone, depth).parameters() if p.ndim == 4]
    assert loaded
    assert all(map(torch.equal, loaded, kernels, strict=False))


@pytest.mark.parametrize(
    ("backbone", "depth"), [("resnet10t", 0), ("resnet10t", 3), ("googlenet", 0)]
)
@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda weights: {f"backbone.{k}": v for k, v in weights.items()}, "lacks conv1"),
        (lambda weights: dict(list(weights.items())[1:]), "lacks conv1"),
        (lambda weights: weights | {"layer9.weight": torch.ones(1)}, "also has layer9"),
        (lambda weights: weights | {next(iter(weights)): torch.ones(1)}, "another shape for conv1"),
    ],
)
def test_weights_that_do_not_fit_are_refused(tmp_path, backbone, depth, change, cause):
    if backbone == "googlenet":
        theirs = torchvision.models.googlenet(init_weights=False)
    else:
        theirs = timm.create_model(backbone)
    torch.save(change(dict(theirs.state_dict())), tmp_path / "a.pth")
    with pytest.raises(TrainingError, match=f"does not hold weights of {backbone}: .*{cause}"):
        from_file(tmp_path / "a.pth", backbone, depth)


def test_an_empty_file_name_does_not_mean_random_weights():
    with pytest.raises(TrainingError, match="cannot be loaded"):
        from_file("")


def test_export_refuses_a_graph_that_differs_at_another_length(tmp_path):
    class FrozenLength(SequenceModel):
        def alone(self, features):
            return super().alone(features)[:6]

    model = FrozenLength(6, 5, tiny_recipe().model).eval()
    with pytest.raises(TrainingError, match="differs from the PyTorch network at 63 frames"):
        graphs.export_sequence(model, torch.randn(8, 6), tmp_path / "sequence.onnx")


@pytest.mark.parametrize(
    ("words", "lost", "chosen"),
    [(100, 3, "int8"), (100, 4, "fp32"), (10_000, 30, "int8"), (10_000, 31, "fp32")],
)
def test_int8_must_lose_both_points_and_words_to_be_dropped(words, lost, chosen):
    assert choose_precision(Counts(words, 5), Counts(words, 5 + lost)) == chosen


def test_the_papers_augmentation_is_one_exact_crop_and_flip_a_video():
    torch.manual_seed(0)
    video, drawn = torch.randint(0, 256, (5, 18, 18, 3), dtype=torch.uint8), set()
    crops = [video[:, y : y + 16, x : x + 16] for y in range(3) for x in range(3)]
    crops += [crop.flip(2) for crop in crops]
    for _ in range(200):
        shown = augment_pictures(video, 16, load_recipe("paper").augment, each=False)
        (at,) = (at for at, crop in enumerate(crops) if torch.equal(shown, crop))
        drawn.add(at)
    assert len(drawn) == len(crops)


def test_the_normalised_classifier_ignores_the_size_of_a_classes_weights():
    model = SequenceModel(6, 5, load_recipe("resnet18").model).eval()
    features = torch.randn(9, 6)
    expected = model.alone(features)
    model.classifier.weight.data[2] *= 7
    assert torch.allclose(model.alone(features), expected, atol=1e-5)
    assert model.conv_classifier is model.classifier


def test_resnet18s_weight_decay_goes_through_the_gradient_as_its_peers_does():
    weights = torch.nn.Parameter(torch.ones(1))
    weights.grad = torch.zeros(1)
    build_optimiser([weights], load_recipe("resnet18").cma).step()
    assert weights.item() == pytest.approx(1 - 1e-4, abs=1e-6)


def test_the_frames_that_fit_follow_the_memory_and_the_pictures_size():
    encoder = SpatialEncoder(tiny_recipe().model).eval()

    def fit(side, memory):
        return encoding.frames_that_fit(encoder, torch.zeros(2, side, side, 3), memory)

    assert fit(64, 2**31) == pytest.approx(2 * fit(64, 2**30), abs=1)
    assert fit(64, 2**30) == pytest.approx(4 * fit(128, 2**30), rel=0.05)
    assert fit(64, 1) == 2


def test_the_rate_falls_tenfold_when_the_loss_saturates():
    stage = load_recipe("paper").refine
    for losses, rate in (([3, 2, 2, 2], 5e-3), ([3, 2, 2, 2, 2, 1], 5e-4)):
        optimiser = build_optimiser([torch.nn.Parameter(torch.ones(1))], stage)
        assert plateau(optimiser, losses).get_last_lr() == pytest.approx([rate])


@pytest.mark.parametrize(("done", "share"), [(0, 0.2), (50, 0.5)])
def test_the_cosine_rate_rises_first_and_resumes_where_it_stopped(done, share):
    optimiser = build_optimiser([torch.nn.Parameter(torch.ones(1))], load_recipe("paper").refine)
    assert cosine(optimiser, 100, done).get_last_lr() == pytest.approx([5e-3 * share])


def test_recomputing_in_training_gives_the_same_gradients_and_counts_each_frame_once(monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", dict)
    torch.manual_seed(0)
    pictures, pull = (
        255 * torch.rand(9, 48, 48, 3) ** torch.arange(1, 10).view(9, 1, 1, 1),
        torch.randn(9, 96),
    )
    recomputed = SpatialEncoder(tiny_recipe().model).train()
    kept, whole = copy.deepcopy(recomputed), copy.deepcopy(recomputed)
    (encoding.encode(recomputed, pictures, 3) * pull).sum().backward()
    for at in range(3):
        (kept(pictures[at::3]) * pull[at::3]).sum().backward()
    for ours, expected in zip(recomputed.parameters(), kept.parameters(), strict=True):
        assert torch.allclose(ours.grad, expected.grad, rtol=1e-3, atol=1e-4)
    whole(pictures)
    first, expected = recomputed.backbone.conv1[1], whole.backbone.conv1[1]
    assert torch.allclose(first.running_mean, expected.running_mean, atol=1e-6)
    assert first.momentum == expected.momentum
