"""Shows a run's events: as a progress bar in a terminal, and otherwise as lines in the log."""

import logging
import sys
import time

from tqdm import tqdm

from lsum_core.metrics.goal import CHOOSABLE, describe
from lsum_core.training.events import Event, StageFinished, StageStarted, Updated, Validated, Warned
from lsum_core.training.state import Validation

log = logging.getLogger(__name__)

SECONDS_BETWEEN_LINES = 20
BAR = "{desc} {bar} {n_fmt}/{total_fmt}{postfix}, {remaining} left"


class Display:
    def __init__(self) -> None:
        self._bar: tqdm | None = None
        self._first_step, self._began, self._last_line = 0, 0.0, 0.0

    def __call__(self, event: Event) -> None:
        match event:
            case StageStarted(stage, step, steps, layout):
                self.close()
                verb = f"resuming after step {step} of {steps}" if step else f"{steps} steps"
                log.info("%s: %s on %s", stage, verb, layout)
                self._first_step, self._began, self._last_line = step, time.monotonic(), 0.0
                if sys.stderr.isatty():
                    self._bar = tqdm(desc=stage, initial=step, total=steps, bar_format=BAR)
            case Updated():
                self._advance(event)
            case Validated(stage, validation):
                if validation.step == 0:  # The estimate of the time left counts only updates.
                    self._began = time.monotonic()
                    if self._bar is not None:
                        self._bar.reset()
                log.info("%s: step %d, validation %s", stage, validation.step, _scores(validation))
            case StageFinished(stage, steps, state):
                self.close()
                ending = "finished" if state.step == steps else f"no gain by step {state.step}"
                log.info("%s: %s; the best checkpoint is step %d", stage, ending, state.best.step)
            case Warned(subject, message):
                log.warning("%s: %s", subject, message)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None

    def _advance(self, event: Updated) -> None:
        pace = f"{event.tokens_per_second:,.0f} tokens/s, MFU {event.utilisation:.0%}"
        figures = f"loss {event.loss:.3f}, {pace}"
        now = time.monotonic()
        if self._bar is not None:
            self._bar.set_postfix_str(figures, refresh=False)
            self._bar.update(event.step - self._bar.n)
        elif now - self._last_line >= SECONDS_BETWEEN_LINES or event.step == event.steps:
            self._last_line = now
            seconds = (now - self._began) / (event.step - self._first_step)
            left = tqdm.format_interval(seconds * (event.steps - event.step))
            log.info(
                "%s: step %d/%d, %s, %s left", event.stage, event.step, event.steps, figures, left
            )


def _scores(validation: Validation) -> str:
    parts = [f"loss {validation.loss:.3f}"]
    if validation.extractive_loss is not None:
        parts.append(f"extractive loss {validation.extractive_loss:.3f}")
    if validation.planner_auc is not None and validation.rules_auc is not None:
        parts.append(f"planner AUC {validation.planner_auc:.2f} (rules {validation.rules_auc:.2f})")
    measures = validation.measures
    parts += (
        describe(key, measures[key]) for key in CHOOSABLE if key in measures and key != "loss"
    )
    if validation.degenerate:
        parts.append(f"{validation.degenerate:.0%} degenerate")
    return ", ".join(parts)
