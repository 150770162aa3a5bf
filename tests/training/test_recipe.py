import pytest

from signgloss import TrainingError
from signgloss.training.recipe import load_recipe


def test_a_file_lies_over_the_recipe_it_extends_and_settings_over_that(tmp_path):
    path = tmp_path / "mine.toml"
    path.write_text(
        '\ufeffextends = "resnet18"\r\n[cma]\r\nepochs = 7\r\nweight = 0.5\r\n', "utf-8"
    )
    recipe = load_recipe(str(path), ["cma.weight=1", "model.pretrained=False", "cma.variant=text"])
    assert (recipe.cma.epochs, recipe.cma.weight, recipe.cma.variant) == (7, 1, "text")
    assert (recipe.model.backbone, recipe.model.pretrained) == ("resnet18.tv_in1k", False)


def test_paper_has_the_papers_settings():
    recipe = load_recipe("paper")
    assert (recipe.model.backbone, recipe.model.size, recipe.model.hidden) == (
        "googlenet",
        224,
        512,
    )
    cma, refine = recipe.cma, recipe.refine
    assert (cma.weight, cma.max_edits, cma.batch_size, cma.epochs) == (0.9, 3, 3, 50)
    assert (cma.normalise, cma.margin, recipe.needs_gpu) == (False, 1, True)
    assert (refine.clip_frames, refine.batch_size, refine.optimiser) == (16, 32, "sgd")


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("cma.epoch=3", "cma.epoch: Extra inputs"),
        ("cma.epochs=0", "cma.epochs: .* greater than or equal to 1"),
        ("cma.epochs=many", "cma.epochs: .* integer"),
        ("cma.learning_rate=nan", "finite"),
        ("model.size=999", "cannot exceed resize"),
        ("epochs", "not KEY=VALUE"),
    ],
)
def test_a_wrong_setting_is_named(setting, cause):
    with pytest.raises(TrainingError, match=cause):
        load_recipe("quick", [setting])


def test_an_unknown_recipe_lists_the_known_ones():
    with pytest.raises(TrainingError, match="hands, paper, quick, resnet18"):
        load_recipe("quik")


def test_paper_owes_nothing_to_quick(monkeypatch):
    from signgloss.training import recipe

    expected, read = load_recipe("paper"), recipe._read
    monkeypatch.setattr(recipe, "_read", lambda name: {} if name == "quick" else read(name))
    assert load_recipe("paper") == expected
