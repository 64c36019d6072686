import pytest

from lsum_core.errors import UserError
from lsum_core.metrics.goal import CHOOSABLE, Goal
from lsum_core.training.settings import ValidationSettings
from lsum_core.training.state import TrainingState, Validation

TRUE_ENOUGH = "sari with support >= 0.9"


def chosen(goal, *checkpoints):
    """Return the step that a stage hands on, counted from 1, and the warning that it gives."""
    settings, state = ValidationSettings(best=goal), TrainingState()
    for step, measures in enumerate(checkpoints, 1):
        state.record(Validation(step=step, **{"loss": 1.0} | measures), settings)
    return state.best_step, settings.goal.warning(state.best.measures, "checkpoint", "this")


@pytest.mark.parametrize("measure", CHOOSABLE)
def test_each_measure_chooses_alone(measure):
    best = 3 if measure in ("loss", "omissions", "grade", "copied_sentences") else 2
    assert chosen(measure, *({measure: value} for value in (0.5, 0.9, 0.1, 0.6))) == (best, None)


def test_the_best_that_meets_the_constraint_wins():
    pairs = [(30, 1.0), (50, 0.89), (40, 0.3 + 0.6), (35, 0.95)]
    assert chosen(TRUE_ENOUGH, *({"sari": a, "support": b} for a, b in pairs)) == (3, None)


def test_if_none_meets_it_the_nearest_wins_with_a_warning():
    pairs = [(50, 0.6), (30, 0.8), (35, 0.8)]
    assert chosen(TRUE_ENOUGH, *({"sari": a, "support": b} for a, b in pairs)) == (
        3,
        "No checkpoint meets support >= 0.9. The nearest is chosen: this, with Support 0.80 "
        "(circular).",
    )


def test_shortfalls_add_up_as_shares_of_their_ranges():
    goal = f"{TRUE_ENOUGH} and copied_sentences <= 50"
    copy, rewritten = ({"support": a, "copied_sentences": b} for a, b in [(1, 100), (0.7, 60)])
    assert chosen(goal, copy, rewritten, {"support": 0.3, "copied_sentences": 0})[0] == 2


def test_a_degenerate_checkpoint_comes_last_whatever_it_scores():
    dots, poor = {"sari": 31, "degenerate": 1}, {"sari": 9, "degenerate": 0}
    assert chosen("sari", dots, poor, dots) == (2, None)
    assert chosen("grade", dots, poor | {"grade": 20})[0] == 2
    assert chosen("sari", dots)[1].startswith("Every checkpoint is degenerate")


def test_a_goal_has_one_spelling():
    settings = ValidationSettings(best=" sari  with support>=.90 and grade <=1e+1")
    assert settings.best == "sari with support >= 0.9 and grade <= 10"
    assert str(Goal.parse(settings.best)) == settings.best
    assert ValidationSettings(best="loss").chosen() == {}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"best": "truth"}, "'truth' is not one of support, "),
        ({"best": "sari with support > 0.9"}, "is not a constraint; write a measure"),
        ({"best": "sari with support >= 90"}, "support goes from 0 to 1"),
        ({"best": {"maximize": "sari"}}, "as in 'sari with support >= 0.9"),
        ({"best": "loss with support >= 0.9", "decoded": 0}, "needs some decoded rows"),
    ],
)
def test_a_bad_goal_is_explained(settings, message):
    with pytest.raises(UserError, match=message):
        ValidationSettings.parse(**settings)
