"""A whole stage in this process, on one rank and with no Ray."""

import gc
import itertools
import threading
import weakref
from contextlib import closing
from dataclasses import replace

import pytest
import torch
import torch.distributed as dist
from layouts import join_ranks
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tiny import THINGS, toy_pairs, write_tiny_entailment
from tiny_transformers import write_tiny
from torch.nn.modules.module import register_module_parameter_registration_hook
from torch.optim.optimizer import register_optimizer_step_post_hook

from lsum_core.checks.checker import Checker
from lsum_core.checks.settings import CheckSettings
from lsum_core.documents.document import Document
from lsum_core.errors import Diverged, UserError
from lsum_core.evaluation.settings import ScoringSettings
from lsum_core.models.folder import open_model
from lsum_core.models.settings import DecodingSettings
from lsum_core.models.transformer.settings import LoraSettings
from lsum_core.storage import Location
from lsum_core.summarizers.kinds import KINDS
from lsum_core.text.window import InputSettings
from lsum_core.training.curves import Curves
from lsum_core.training.dataset import open_dataset, write_shard
from lsum_core.training.events import StageStarted, Updated, Warned
from lsum_core.training.job import StageJob
from lsum_core.training.model import build_model
from lsum_core.training.points import read_points
from lsum_core.training.settings import ComputeSettings, StageSettings
from lsum_core.training.store import WEIGHTS_FILE, StageStore, load_tensors

DOCUMENTS = [Document(**pair) for pair in toy_pairs(12)]


@pytest.fixture(scope="module", autouse=True)
def one_rank():
    with pytest.MonkeyPatch.context() as environment:
        for name, value in {
            "LOCAL_RANK": "0",
            "DS_ACCELERATOR": "cpu",
            "GLOO_SOCKET_IFNAME": "lo",
        }.items():
            environment.setenv(name, value)
        dist.init_process_group("gloo", store=dist.HashStore(), rank=0, world_size=1)
        yield
        dist.destroy_process_group()


@pytest.fixture
def make_job(tiny_bart, tmp_path):
    numbers = itertools.count()

    def make(
        objective="summarize",
        validation_documents=DOCUMENTS[:3],
        documents=DOCUMENTS,
        start=tiny_bart,
        lora=None,
        **settings,
    ):
        kind = KINDS["verifier" if objective == "verify" else open_model(str(start)).card.kind]
        folder = Location.of(tmp_path / str(next(numbers)))
        tokenizer = kind.tokenizer(open_model(str(start)))
        defaults = {"steps": 12, "batch_size": 5, "optimizer": {"learning_rate": 3e-3}}
        stage = StageSettings(objective=objective, **defaults | settings)
        window = InputSettings(max_tokens=96, sentence_markers=stage.extractive_weight > 0)
        task = kind.objective(tokenizer, stage, window, 96)
        records = [r | {"order": n} for n, each in enumerate(documents) for r in task.records(each)]
        write_shard(folder / "cache", [each for each in records if each["order"] % 2])
        write_shard(folder / "cache", [each for each in records if not each["order"] % 2])
        (folder / "cache").seal({"examples": len(records)})
        return StageJob(
            name="toy",
            settings=stage,
            steps=stage.steps,
            seed=0,
            objective=task,
            decoding=DecodingSettings(beams=1),
            training_cache=folder / "cache",
            validation_documents=tuple(validation_documents),
            model=str(start),
            previous=None,
            store=StageStore(folder / "stage"),
            kind=kind,
            kind_settings=lora,
        )

    return make


def train(job, stop_after=None, **compute):
    from lsum_core.training.loop import train_stage

    events = []

    def watcher(event):
        events.append(event)
        return isinstance(event, Updated) and event.step == stop_after

    train_stage(job, ComputeSettings(precision="fp32", **compute), torch.device("cpu"), watcher)
    return events


def weights_of(job):
    return load_tensors(job.store.output, WEIGHTS_FILE)


def losses_of(job):
    return [
        (point["split"], point["step"], point["loss"]) for point in read_points(job.store.folder)
    ]


def test_the_cache_gives_rows_in_their_files_order(make_job):
    job = make_job()
    with open_dataset(job.training_cache) as data:
        assert [job.objective.tokenizer.decode(data[row]["source"]) for row in range(12)] == [
            document.text for document in DOCUMENTS
        ]


def test_the_pooled_head_learns_to_plan_and_is_shown_beside_the_rules(make_job):
    job = make_job(method="sentences", extractive_weight=1.0, steps=40, validation={"times": 1})
    train(job)
    before, after = job.store.finished().validations
    assert (before.planner_auc, after.planner_auc) == (0.5, 1.0)
    assert 0 < before.rules_auc == after.rules_auc < 1


@pytest.mark.parametrize(
    ("name", "keys"), [("t5", {"method": "sentences"}), ("llama", {"controls": True})]
)
def test_a_stage_by_lora_stores_only_adapters_and_resumes_exactly(make_job, tmp_path, name, keys):
    rows = [Document("", f"The trial found {each}.", f"We found {each}.") for each in THINGS]
    keys |= {"start": write_tiny(tmp_path / name, name), "lora": LoraSettings(rank=2), "steps": 6}
    keys |= {"validation": {"times": 2, "best": "rouge1", "decoded": 1}, "dropout": 0}
    whole, stopped = (make_job("summarize", rows[:2], rows, **keys) for _ in range(2))
    train(whole)
    train(stopped, stop_after=4)
    train(stopped)
    torch.testing.assert_close(weights_of(stopped), weights_of(whole), rtol=0, atol=0)
    assert all("lora_" in each for each in weights_of(whole))
    first, *_, last = whole.store.finished().validations
    assert last.loss < first.loss and last.rouge1 is not None


def test_a_stage_by_sentence_counts_its_updates_from_its_examples(make_job):
    rows = [Document("", f"The trial found {each}.", f"We found {each}.") for each in THINGS]
    too_short = Document("", "The trial found hats.", "No.")
    job = make_job(documents=[*rows, too_short], method="sentences", steps=None, batch_size=4)
    assert [each.step for each in train(job) if isinstance(each, Updated)] == [1, 2]


def test_a_verifier_learns_to_tell_corruptions_and_the_check_loads_it(make_job, tmp_path):
    rows = [
        Document("", f"Some {thing} are {colour}.", f"The {thing} are {colour}.")
        for thing in THINGS
        for colour in ("red", "blue")
    ]
    start = write_tiny_entailment(tmp_path / "start", "neutral", sure=0)
    job = make_job("verify", rows[:4], rows, start, steps=150, batch_size=8, label_smoothing=0)
    train(job)
    job.kind.save(build_model(job, weights_of(job)), job.objective.tokenizer, "", None, start)
    verifier = Checker.load(CheckSettings(entailment=str(start))).entailment
    assert verifier("Some cats are red.", "The cats are red.").entailment > 0.8
    assert verifier("Some cats are red.", "The cats are not red.").contradiction > 0.8


def test_a_peak_from_a_busy_moment_is_measured_again(make_job, monkeypatch):
    peaks = iter([1.0, 1e15])
    monkeypatch.setattr("lsum_core.training.loop.matmul_peak", lambda *_: next(peaks))
    updates = [event for event in train(make_job(steps=2)) if isinstance(event, Updated)]
    assert [0 < update.utilisation < 1e-3 for update in updates] == [True, True]


def test_noise_is_fresh_each_epoch(make_job):
    frozen = {"optimizer": {"learning_rate": 1e-30}, "dropout": 0, "batch_size": 12, "steps": 3}
    denoise, summarize = make_job("denoise", **frozen), make_job(**frozen)
    for job, fresh in [(denoise, True), (summarize, False)]:
        train(job)
        losses = [loss for split, _, loss in losses_of(job) if split == "train"]
        assert [abs(a - b) > 1e-5 for a, b in itertools.combinations(losses, 2)] == [fresh] * 3


@pytest.mark.parametrize(
    "settings", [{"objective": "denoise"}, {"extractive_weight": 0.1, "controls": True}]
)
def test_resumed_equals_uninterrupted(make_job, settings):
    whole, broken = make_job(**settings), make_job(**settings)
    train(whole)
    train(broken, stop_after=7)
    assert broken.store.finished() is None
    assert train(broken)[0].step == 7
    torch.testing.assert_close(weights_of(broken), weights_of(whole), rtol=0, atol=0)
    assert losses_of(broken) == losses_of(whole)
    assert broken.store.finished() == whole.store.finished()
    assert train(broken) == []


def test_restarts_within_one_second_keep_the_whole_curve(tmp_path):
    for step in range(1, 6):
        with closing(Curves(Location.of(tmp_path), resumed_step=step - 1)) as curves:
            curves.add("train", step, {"loss": 1.0})
    curve = EventAccumulator(str(tmp_path)).Reload().Scalars("train/loss")
    assert [point.step for point in curve] == [1, 2, 3, 4, 5]


def test_a_cut_checkpoint_is_passed_over_and_its_curve_rewritten(make_job, tmp_path):
    whole, broken = make_job(), make_job()
    train(whole)
    train(broken, stop_after=8)
    (broken.store.checkpoint(8) / WEIGHTS_FILE).write_bytes(b"cut")
    warning, started, *_ = train(broken)
    assert isinstance(warning, Warned) and "step-00000008 is not whole" in warning.message
    assert isinstance(started, StageStarted) and started.step == 6
    assert losses_of(broken) == losses_of(whole)
    curve = EventAccumulator(broken.store.folder.path).Reload().Scalars("train/loss")
    assert [point.step for point in curve] == list(range(1, 13))


def test_a_damaged_best_checkpoint_does_not_cost_the_later_ones(make_job):
    job = make_job()
    train(job, stop_after=8)
    (job.store.checkpoint(6) / WEIGHTS_FILE).write_bytes(b"cut")
    warning, started, *_ = train(job)
    assert "step-00000006 is not whole" in warning.message and started.step == 8
    assert job.store.finished().best_step == 12


def test_a_stage_stops_early_and_hands_on_its_best_checkpoint(make_job):
    unlike = [Document("", "Some cats are red.", "Zq xj kv")]
    settings = {"steps": 40, "validation": {"times": 20, "patience": 3}}
    job, twin = (make_job(validation_documents=unlike, **settings) for _ in range(2))
    train(job)
    progress = job.store.finished()
    assert progress.step == progress.best_step + 6 < 40
    assert progress.best.loss == min(each.loss for each in progress.validations[1:])
    assert job.store.checkpoints.children() == []

    train(twin, stop_after=progress.best_step)
    at_best = load_tensors(twin.store.checkpoint(progress.best_step), WEIGHTS_FILE)
    torch.testing.assert_close(weights_of(job), at_best, rtol=0, atol=0)


def test_a_stage_chooses_by_its_goal_and_the_next_starts_from_its_output(make_job):
    goal = "rouge1 with bertscore >= 0 and support >= 0 and loss <= 0"
    job = make_job(steps=30, validation={"best": goal, "times": 6, "decoded": 2})
    *_, warning = train(replace(job, scoring=ScoringSettings().models()))
    progress, rank = job.store.finished(), job.settings.validation.goal.rank
    assert progress.best == max(progress.validations[1:], key=lambda each: rank(each.measures))
    assert progress.best.rouge1 > 0 and {"bertscore", "support"} < progress.best.measures.keys()
    assert isinstance(warning, Warned) and f"step {progress.best_step}" in warning.message

    following = replace(make_job(steps=1), previous=job.store)
    train(following)
    assert following.store.finished().validations[0].loss == pytest.approx(progress.best.loss)


@pytest.mark.parametrize("zero_stage", [0, 2])
def test_divergence_ends_the_stage_and_keeps_the_last_good_checkpoint(make_job, zero_stage):
    job = make_job(steps=100, optimizer={"learning_rate": 1e5})
    with pytest.raises(Diverged, match="at step"):
        train(job, checkpoint_minutes=0, zero_stage=zero_stage)
    progress, damaged = job.store.latest()
    assert damaged == [] and len(job.store.checkpoints.children()) <= 2
    saved = load_tensors(job.store.checkpoint(progress.step), WEIGHTS_FILE)
    assert all(tensor.isfinite().all() for tensor in saved.values())


def test_updates_go_on_while_a_checkpoint_is_written_and_do_not_change_it(make_job):
    from lsum_core.training.loop import train_stage

    went_on, saved = threading.Event(), {}

    class SlowStore(StageStore):
        def save(self, progress, weights, moments):
            assert went_on.wait(60)
            super().save(progress, weights, moments)
            saved[progress.step] = load_tensors(self.checkpoint(progress.step), WEIGHTS_FILE)

    def watcher(event):
        if isinstance(event, Updated) and event.step == 9:
            went_on.set()
        return False

    job, twin = (make_job(validation={"times": 2}) for _ in range(2))
    slow = replace(job, store=SlowStore(job.store.folder))
    train_stage(slow, ComputeSettings(precision="fp32"), torch.device("cpu"), watcher)
    train(twin, stop_after=6)
    assert list(saved) == [6, 12]
    at_6 = load_tensors(twin.store.checkpoint(6), WEIGHTS_FILE)
    torch.testing.assert_close(saved[6], at_6, rtol=0, atol=0)


def test_running_out_of_memory_names_the_setting_and_the_stage_resumes(make_job):
    from lsum_core.training.loop import train_stage

    def watcher(event):
        if isinstance(event, Updated) and event.step == 5:
            torch.empty(2**60, dtype=torch.uint8)
        return False

    job = make_job()
    with pytest.raises(UserError, match=r"to \d{3} tokens .* Set compute\.micro_batch_tokens"):
        train_stage(job, ComputeSettings(precision="fp32"), torch.device("cpu"), watcher)
    assert train(job, micro_batch_tokens=50)[0].step == 3
    assert job.store.finished().step == 12


def train_and_count_what_is_left(rank, stages, scratch):
    from lsum_core.training.loop import train_stage

    device, weights, states = join_ranks(rank, 2, scratch), [], []

    def note_states(adam, *_):
        for master, state in adam.state.items():
            states.extend(weakref.ref(each.untyped_storage()) for each in (master, *state.values()))

    def note_weight(module, name, weight):
        if isinstance(module, torch.nn.Embedding):
            weights.append(weakref.ref(weight))

    register_module_parameter_registration_hook(note_weight)
    register_optimizer_step_post_hook(note_states)
    gc.disable()  # or a collection that happens to come would hide a leak
    for job, compute in stages:
        assert train_stage(job, compute, device, lambda event: False)
        for made in (weights, states):
            assert made and not sum(each() is not None for each in made), (rank, compute)
            made.clear()
    dist.destroy_process_group()


def test_no_rank_keeps_a_finished_stages_weights_or_moments(make_job, tmp_path):
    validation = {"times": 1, "best": "rouge1", "decoded": 2}
    stages = [
        (make_job(steps=1, validation=validation), ComputeSettings(zero_stage=n, precision="bf16"))
        for n in range(4)
    ]
    torch.multiprocessing.spawn(train_and_count_what_is_left, (stages, tmp_path), nprocs=2)
