"""Replacing a run's model with small stand-in files, and stopping that at a chosen step."""

import json
import multiprocessing
import os
import signal
import sys
from functools import cache
from itertools import count

from lsum_core import storage
from lsum_core.evaluation.stored import Evaluation, Row
from lsum_core.models.folder import open_model
from lsum_core.storage import Location
from lsum_jobs.pipeline import swap

RUN = {"format": 1, "recipe": {"name": "a", "stages": []}, "model": "", "data": {}, "stages": []}
USERS = {
    "model/NOTES.txt": b"My notes.",
    "model/vocab.json": b"{}",
    "model/onnx/model.onnx": b"My conversion.",
    "validation/plot.png": b"My plot.",
    "test/.comments": b"My comments.",
}
# The functions of storage.py that change a file.
STEPS = {"delete", "_creating", "_follow_umask", "duplicate_to", "set_aside", "delete_if_empty"}


def model_files(name):
    """The two models' files have equal sizes, and only the old one has controls."""
    files = {
        "config.json": json.dumps({"model_type": "bart", "of": name}),
        "model.safetensors": name,
        "tokenizer.json": name,
    }
    return files | ({"controls.safetensors": name} if name == "old" else {})


@cache
def scores():
    from lsum_core.documents.document import Document
    from lsum_core.evaluation.measure import evaluation

    return evaluation("", ["A cat."], [Document("1", "A cat sat.", "A cat.")]).scores


def scores_of(name):
    row = Row(id="1", source="A cat sat.", reference="A cat.", summary=name, measures={})
    return Evaluation(name, scores(), [row])


def export(out, scored):
    with swap.staging(out) as staged:
        scored.save(staged / "validation")
        with (staged / "model").writing({"name": scored.name}, hashed=True) as folder:
            for file, content in model_files(scored.name).items():
                (folder / file).write_text(content)
    return swap.finish(out)


def old_run(out):
    (out / "run.json").write_json(RUN)
    export(out, scores_of("old"))
    scores_of("old").save(out / "test")
    for file, content in USERS.items():
        (out / file).write_bytes(content)
    return out


def contents(folder):
    found = {}
    for entry in folder.listing():
        child = folder / entry.base_name
        if entry.is_file:
            found[child.name] = child.read_bytes()
        else:
            found |= {f"{child.name}/{name}": each for name, each in contents(child).items()}
    return found


def _export_until(uri, scored, step, stop):
    steps = count()

    def trace(frame, *_):
        code = frame.f_code
        if code.co_filename == storage.__file__ and code.co_name in STEPS and next(steps) == step:
            os.kill(os.getpid(), stop)

    signal.signal(signal.SIGINT, signal.default_int_handler)
    sys.settrace(trace)
    try:
        export(Location.of(uri), scored)
    except KeyboardInterrupt:
        os._exit(130)


def stopped_at(step, out, stop):
    """Export in a process that gets the signal at that step. Return False if it finished first."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["lsum_jobs.pipeline.swap", "lsum_core.models.folder"])
    process = context.Process(target=_export_until, args=(out.uri, scores_of("new"), step, stop))
    process.start()
    process.join()
    assert process.exitcode in (0, 130, -signal.SIGKILL)
    return process.exitcode != 0


def own_files(folder):
    files = {name: each for name, each in contents(folder).items() if name[0] != "."}
    others = {"manifest.json", *(name.removeprefix("model/") for name in USERS)}
    return {name: each.decode() for name, each in files.items() if name not in others}


def assert_one_whole_model(out):
    """Return the name of the model that lsum finds."""
    folder = open_model(out.uri)
    name = folder.config["of"]
    assert own_files(Location.of(folder.path)) == model_files(name)
    assert folder.uri == (out / "model").uri
    assert Evaluation.read(out / "validation") == scores_of(name)
    assert Evaluation.read(out / "test") == (scores_of(name) if name == "old" else None)

    # Other programs, which read the folders as they lie, find a whole model or none.
    stored = contents(out)
    rows = [stored.get(f"{split}/summaries.jsonl") for split in ("validation", "test")]
    scored = {json.loads(row)["summary"] for row in rows if row}
    if "model/config.json" in stored:
        lying = json.loads(stored["model/config.json"])["of"]
        assert own_files(out / "model") == model_files(lying) and scored <= {lying}
    else:
        assert name == "new" and not scored
    assert USERS.items() <= stored.items()
    return name


def assert_stops_are_safe(folder, stop, every):
    """Stop an export at each step whose number is a multiple of `every`."""
    expected = old_run(folder / "undisturbed")
    assert export(expected, scores_of("new")) == []
    endings = {"old": contents(old_run(folder / "untouched")), "new": contents(expected)}
    found = []
    for step in count(0, every):
        out = old_run(folder / str(step))
        if not stopped_at(step, out, stop):
            break
        found.append(assert_one_whole_model(out))
        assert swap.finish(out) == []
        assert contents(out) == endings[found[-1]] and not swap.is_unfinished(out)
    assert found == ["old"] * found.count("old") + ["new"] * found.count("new")
    assert found.count("old") > 5 / every and found.count("new") > 15 / every
