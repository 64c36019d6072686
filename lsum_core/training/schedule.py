"""The learning rate, and the steps that validate: functions of the step, so nothing is saved."""

import math

from lsum_core.training.settings import OptimizerSettings


def learning_rate(settings: OptimizerSettings, step: int, total_steps: int) -> float:
    """Return the learning rate of update number `step`, counted from 1."""
    warmup = settings.warmup * total_steps if settings.warmup < 1 else settings.warmup
    warmup = max(1, round(warmup))
    if step <= warmup:
        return settings.learning_rate * step / warmup
    match settings.schedule:
        case "linear":  # Guo et al.: fairseq's polynomial decay, at its default power of 1
            return settings.learning_rate * (total_steps + 1 - step) / (total_steps + 1 - warmup)
        case "noam":  # Yu et al.
            return settings.learning_rate * math.sqrt(warmup / step)
        case "constant":
            return settings.learning_rate


def validation_steps(times: int, total_steps: int) -> list[int]:
    return sorted({-(-total_steps * turn // times) for turn in range(1, times + 1)})
