import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lsum_core.models.example import Example
from lsum_core.training.batches import partition, rows_of_update
from lsum_core.training.schedule import learning_rate, validation_steps
from lsum_core.training.settings import OptimizerSettings

lengths = st.lists(st.tuples(st.integers(1, 50), st.integers(1, 50)), min_size=1, max_size=30)


def cost(example):
    return len(example.source) ** 2 + 3 * len(example.target)


@given(st.integers(1, 60), st.integers(1, 20), st.integers(0, 99), st.integers(1, 3))
def test_an_epoch_takes_each_row_once_whichever_step_is_asked_first(rows, batch, seed, epoch):
    length = math.ceil(rows / batch)
    steps = range((epoch - 1) * length + 1, epoch * length + 1)
    updates = [rows_of_update(step, rows, batch, seed) for step in steps]
    assert {each for each, _ in updates} == {epoch}
    assert sorted(row for _, taken in updates for row in taken) == list(range(rows))
    assert [rows_of_update(step, rows, batch, seed) for step in reversed(steps)] == updates[::-1]


def test_epochs_and_seeds_shuffle_differently():
    orders = [rows_of_update(step, 50, 50, seed)[1] for step in (1, 2) for seed in (0, 1)]
    assert len(set(map(tuple, orders))) == 4


@given(lengths, st.integers(1, 5), st.integers(1, 300))
def test_ranks_share_every_example_evenly_in_equally_many_micro_batches(lengths, ranks, budget):
    examples = [Example([n] * source, [n] * target) for n, (source, target) in enumerate(lengths)]
    shares = partition(examples, ranks, budget, cost)
    batches = [batch for share in shares for batch in share]
    assert sorted(each.source[0] for batch in batches for each in batch) == list(
        range(len(lengths))
    )
    assert len(shares) == ranks and len(set(map(len, shares))) == 1
    assert all(len(batch) < 2 or sum(e.tokens for e in batch) <= budget for batch in batches)
    loads = [sum(cost(each) for batch in share for each in batch) for share in shares]
    assert max(loads) - min(loads) <= max(map(cost, examples))


def test_a_ranks_micro_batches_are_few_and_of_equal_size():
    examples = [Example([0] * length, [0] * length) for length in (5, 5, 4, 4, 3, 3)]
    [share] = partition(examples, 1, 40, cost)
    assert [sum(each.tokens for each in batch) for batch in share] == [24, 24]


@pytest.mark.parametrize(
    ("schedule", "warmup", "step", "share"),
    [
        ("linear", 500, 250, 0.5),
        ("linear", 500, 500, 1),
        ("linear", 500, 2250, 0.5),
        ("linear", 0.1, 200, 0.5),
        ("linear", 0, 1, 1),
        ("noam", 1000, 600, 0.6),
        ("noam", 1000, 4000, 0.5),
        ("constant", 10, 3999, 1),
    ],
)
def test_schedules(schedule, warmup, step, share):
    settings = OptimizerSettings(learning_rate=1, schedule=schedule, warmup=warmup)
    assert learning_rate(settings, step, 3999) == pytest.approx(share)


@given(st.integers(1, 30), st.integers(1, 100))
def test_validations_end_with_the_stage(times, steps):
    at = validation_steps(times, steps)
    assert len(at) == min(times, steps) and at[0] >= 1 and at[-1] == steps


@given(lengths, st.integers(1, 5), st.integers(1, 300))
def test_padding_counts_towards_the_budget_of_a_model_that_pads(lengths, ranks, budget):
    examples = [Example([n] * source, [n] * target) for n, (source, target) in enumerate(lengths)]
    shares = partition(examples, ranks, budget, cost, pads=True)
    batches = [batch for share in shares for batch in share]
    assert len(set(map(len, shares))) == 1 and len(shares) == ranks
    assert sorted(e.source[0] for batch in batches for e in batch) == list(range(len(lengths)))
    for batch in (each for each in batches if len(each) > 1):
        longest = max(len(e.source) for e in batch) + max(len(e.target) for e in batch)
        assert len(batch) * longest <= budget
