"""Generating and measuring on Ray Data."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import starmap

from lsum_core.documents.document import Document
from lsum_core.errors import UserError
from lsum_core.evaluation.measure import DocumentMeasures, measure, with_progress
from lsum_core.evaluation.scorer import Scorer
from lsum_core.evaluation.settings import ScoringModels
from lsum_core.models.choice import ModelChoice
from lsum_core.models.folder import ModelFolder
from lsum_core.summarizers.summarizer import Summarizer
from lsum_jobs.cluster.actors import on_actors, on_free_cpus
from lsum_jobs.cluster.workers import Workers, use_threads
from lsum_jobs.evaluation.output import Generated
from lsum_jobs.evaluation.setup import SHARE_IT, ModelSetup, generate

MEASURED_PER_TASK = 50
JUDGED_PER_TASK = 8  # With the scoring models, a document takes seconds on a CPU.


def write_on_cluster(
    folder: ModelFolder, setup: ModelSetup, texts: Mapping[str, str], workers: Workers
) -> Iterator[Generated]:
    """Yield the summaries of the texts in the order that they are finished."""
    most = setup.task_size(gpu=workers.gpu)
    actors = min(workers.count, len(texts))
    tasks = actors * math.ceil(len(texts) / (actors * most))
    items = list(texts.items())
    tasks_texts = [items[first::tasks] for first in range(tasks)]
    return on_actors(_Writer(folder.portable, setup, workers), tasks_texts, workers)


def measure_on_cluster(
    summaries: Sequence[str], documents: Sequence[Document], models: ScoringModels, workers: Workers
) -> list[DocumentMeasures]:
    """Measure on every free CPU, or with models on the workers, which each load them once."""
    bare = (Document(each.id, each.text, each.summary) for each in documents)
    pairs = list(zip(summaries, bare, strict=True))
    count = math.ceil(len(pairs) / (JUDGED_PER_TASK if models.names else MEASURED_PER_TASK))
    tasks = [pairs[first::count] for first in range(count)]
    if models.names:
        results = on_actors(_Measurer(models, workers), tasks, workers)
    else:
        results = on_free_cpus(lambda pairs: starmap(measure, pairs), tasks)
    found = {each.row.id: each for each in with_progress(results, len(pairs))}
    return [found[document.id] for document in documents]


@dataclass
class _Writer:
    choice: ModelChoice
    setup: ModelSetup
    workers: Workers

    @cached_property
    def _summarizer(self) -> Summarizer:
        use_threads(self.workers.cpus)
        return self.setup.on(self.workers.device).load_again(self.choice)

    def __call__(self, texts: Sequence[tuple[str, str]]) -> Iterator[Generated]:
        return generate(self._summarizer, dict(texts))


@dataclass
class _Measurer:
    models: ScoringModels
    workers: Workers

    @cached_property
    def _scorer(self) -> Scorer:
        try:
            self.models.fetch()
        except UserError as error:
            raise UserError(f"A worker's node cannot open a model. {error} {SHARE_IT}") from error
        use_threads(self.workers.cpus)
        return Scorer.load(self.models, self.workers.device)

    def __call__(self, pairs: Sequence[tuple[str, Document]]) -> Iterator[DocumentMeasures]:
        return (measure(summary, document, self._scorer) for summary, document in pairs)
