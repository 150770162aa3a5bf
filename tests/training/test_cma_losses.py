import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from tslearn.metrics import SoftDTW

from signgloss.training.cma import CmaLoss, Text, TextEncoder, Video
from signgloss.training.losses import ctc_loss, distillation_loss, triplet_loss
from signgloss.training.soft_dtw import cosine_distance, soft_dtw

sizes = st.lists(st.tuples(st.integers(1, 12), st.integers(1, 7)), min_size=1, max_size=4)


@given(sizes, st.sampled_from([0.01, 0.1, 1.0]), st.integers(0, 1000))
def test_soft_dtw_equals_tslearn_on_a_padded_batch(shapes, gamma, seed):
    cost = 2 * np.random.default_rng(seed).random((len(shapes), 12, 7))
    steps, glosses = torch.tensor(shapes).T
    expected = [SoftDTW(cost[at, :t, :n], gamma).compute() for at, (t, n) in enumerate(shapes)]
    found = soft_dtw(torch.tensor(cost).float(), steps, glosses, gamma)
    assert found.tolist() == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("gamma", [0, 0.1, 1.0])
def test_soft_dtw_passes_gradcheck(gamma):
    torch.manual_seed(0)
    video, text = (torch.randn(2, n, 3, dtype=torch.double, requires_grad=True) for n in (6, 4))
    lengths = torch.tensor([6, 2]), torch.tensor([3, 4])
    assert torch.autograd.gradcheck(
        lambda *pair: soft_dtw(cosine_distance(*pair), *lengths, gamma), (video, text)
    )


def test_soft_dtw_gradients_hold_in_single_precision_on_a_long_sentence():
    cost = 2 * torch.rand(1, 75, 30, generator=torch.Generator().manual_seed(0))
    single, double = cost.clone().requires_grad_(), cost.double().requires_grad_()
    for each in (single, double):
        soft_dtw(each, torch.tensor([75]), torch.tensor([30]), 0.1).backward()
    assert torch.allclose(single.grad.double(), double.grad, atol=1e-3)


def test_ctc_sums_over_a_sentence_and_averages_over_the_batch():
    # Over two even steps of three classes, 3 of the 9 paths spell (1,) and one spells (1, 2).
    even = torch.full((2, 2, 3), -math.log(3))
    loss = ctc_loss(even, torch.tensor([2, 2]), [(1,), (1, 2)])
    assert loss.item() == pytest.approx((math.log(3) + math.log(9)) / 2)


def test_triplet_loss_is_zero_past_the_margin():
    loss = triplet_loss(torch.tensor([1.0, 1.0]), torch.tensor([1.25, 9.0]), margin=1)
    assert loss.item() == pytest.approx(0.75 / 2)


def test_distillation_ignores_blank_and_padding_and_leaves_the_teacher_alone():
    teacher = torch.tensor([[[5.0, 2 * math.log(3), 0], [0, 9, 0]]], requires_grad=True)
    student = torch.zeros(1, 2, 3, requires_grad=True)
    loss = distillation_loss(student, teacher, torch.tensor([1]), temperature=2)
    assert loss.item() == pytest.approx(4 * (0.75 * math.log(1.5) + 0.25 * math.log(0.5)))
    loss.backward()
    assert teacher.grad is None


# With each gloss and step along one axis, a cosine distance is 0 or 1 and DTW counts mismatches.
def one_hot_text(labels):
    return Text(torch.eye(3)[list(labels[0])][None], torch.tensor([len(labels[0])]))


def one_hot_video(*steps):
    even = torch.full((1, len(steps), 3), -math.log(3))
    return Video(torch.eye(3)[list(steps)][None], even, torch.tensor([len(steps)]))


# Real: steps 1 2 0 with label (1, 2), 1 mismatch. Against pseudo label (2,) it has 2. The pseudo
# video 0 0 0 0 has 4 against the real label. 5 of 27 paths spell (1, 2); 10 of 81 spell (2,).
TERMS = {
    "ctc": math.log(27 / 5),
    "pseudo_ctc": math.log(81 / 10),
    "semantic": 1,
    "video_anchor": 1 - 2 + 3.5,
    "text_anchor": 1 - 4 + 3.5,
}


@pytest.mark.parametrize(
    ("video", "text", "names"),
    [
        (True, True, list(TERMS)),
        (True, False, ["ctc", "semantic", "text_anchor"]),
        (False, True, ["ctc", "semantic", "video_anchor"]),
    ],
)
def test_equation_17_and_its_ablations_on_a_worked_example(video, text, names):
    objective = CmaLoss(one_hot_text, gamma=0, margin=3.5, normalise=False)
    pseudo = one_hot_video(0, 0, 0, 0) if video else None
    terms = objective(one_hot_video(1, 2, 0), [(1, 2)], pseudo, [(2,)] if text else None)
    expected = {name: TERMS[name] for name in names}
    expected["loss"] = sum(v * (0.9 if "ctc" in name else 0.1) for name, v in expected.items())
    assert {name: term.item() for name, term in terms.items()} == pytest.approx(expected)


def test_normalising_divides_by_the_videos_steps():
    objective = CmaLoss(one_hot_text, gamma=0)
    assert objective.distance(one_hot_video(1, 2, 0, 0), one_hot_text([(1, 2)])).item() == 0.5


def test_the_loss_trains_another_ctc_network():
    torch.manual_seed(0)
    gru, classifier = torch.nn.GRU(4, 8, batch_first=True), torch.nn.Linear(8, 3)
    objective = CmaLoss(TextEncoder(classes=3, features=8))
    optimiser = torch.optim.Adam(
        torch.nn.ModuleList([gru, classifier, objective]).parameters(), 0.03
    )

    def see(frames):
        features = gru(frames)[0]
        return Video(features, classifier(features).log_softmax(2), torch.tensor([6, 4]))

    real, pseudo = torch.randn(2, 2, 6, 4)
    history = []
    for _ in range(40):
        terms = objective(see(real), [(1, 2), ()], see(pseudo), [(2,), (1,)])
        optimiser.zero_grad()
        terms["loss"].backward()
        optimiser.step()
        history.append({name: term.item() for name, term in terms.items()})
    assert all(history[-1][name] < value / 2 for name, value in history[0].items())
