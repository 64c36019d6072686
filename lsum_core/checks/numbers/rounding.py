"""Whether one number is a fair rounding of another."""

from math import isclose, log10

from lsum_core.checks.numbers.hedges import is_strict
from lsum_core.checks.numbers.quantities import FIRST_YEAR, LAST_YEAR, Quantity
from lsum_core.checks.numbers.units import FREQUENCY

# A time in another unit may be off by these shares: 12 weeks pass for 3 months, and 52 for a year.
MONTH_TOLERANCE, WEEK_TOLERANCE = 0.09, 0.01  # The first is for units longer than a week.
RATE_STEP, ROUND_STEP = 0.3, 0.1  # "Over half" and "about 50" are vague by these shares.
COUNT_TOLERANCE = 0.12  # A count of one figure may be off by this share: 5 for 4.6, not 3 for 2.6.
HALF_STEP = 0.500001  # Rounding moves a number by half a step. The rest allows for float error.


def is_fair_rounding(claim: Quantity, fact: Quantity, exact: float) -> bool:
    """Return whether `claim` is the `exact` size of `fact`, or a fair rounding of it."""
    said = abs(claim.value)
    if isclose(said, exact):
        return True
    off = abs(said - exact)
    if not 0 < said < 1e15 or off > exact / 2 or claim.name or fact.name or fact.date:
        return False
    if fact.role or (claim.unit and claim.unit.dimension == FREQUENCY):
        return False
    if not claim.unit and not claim.counts and FIRST_YEAR <= said < LAST_YEAR:
        return False
    if claim.unit and fact.unit and claim.unit.dimension == "time" and claim.unit != fact.unit:
        tolerance = MONTH_TOLERANCE if max(claim.unit.size, fact.unit.size) > 7 else WEEK_TOLERANCE
        return off <= tolerance * exact or (claim.hedge == "about" and off <= claim.step / 2)
    is_on_the_wrong_side = (exact > said) != (claim.hedge == "over") and claim.value > 0
    is_duration = claim.hedge_words == "over" and claim.unit and claim.unit.dimension == "time"
    if is_strict(claim.hedge_words) and is_on_the_wrong_side and not (fact.hedge or is_duration):
        return False  # 1234 rounds to 1200, and is not "fewer than 1200".
    rounds = off <= claim.step * HALF_STEP
    if claim.is_rate and rounds:
        return True
    if claim.is_rate and claim.hedge == "about" and off <= ROUND_STEP * said <= 2:
        return True  # "About 1 in 5" is a fair word for 18%.
    if claim.hedge:
        is_round = claim.is_rate or round(said / claim.step) % 5 == 0 or claim.step > 1
        reach = RATE_STEP if claim.is_rate and claim.hedge != "about" else ROUND_STEP
        step = max(claim.step, reach * said) if is_round else claim.step
        if claim.hedge == "about":
            if off <= min(step * HALF_STEP, exact / 4):
                return True
        elif (exact > said) == (claim.hedge == "over") and off < min(step, exact / 4):
            return True
    figures = int(log10(said / claim.step) + 1e-9) + 1 if claim.step else 0
    if figures > 1:
        return rounds
    # One figure is a rounding of 0.46 or 2.6 days. It is not of 17 trials.
    is_close = claim.step < 1 or bool(claim.unit) or off < COUNT_TOLERANCE * exact
    return rounds and claim.step <= 1 and is_close
