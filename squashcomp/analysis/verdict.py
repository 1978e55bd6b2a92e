"""One sentence on which code wins, and why."""

from squashcomp.analysis.comparison import Comparison, Entry

# Between these variance ratios, the three sequential codes learn about alike.
_MATCHED_FROM, _MATCHED_TO = 0.8, 1.25
_CLEAR_GAIN = 0.02


def _reason(best: Entry) -> str:
    ratio, model = best.variance_ratio, best.request.model
    if ratio is None:
        return "every column is constant, and it learns that soonest"
    if best.request.gaussian:
        return "that family fits best, and sending the sum first needs no guess at the mean"
    if _MATCHED_FROM <= ratio <= _MATCHED_TO:
        return f"that family fits best and expects about the right variance (ratio {ratio:.2f})"
    spread = f"the data vary {ratio:.3g} times as much as that family expects"
    if model == "plugin":
        if ratio < 1:
            return f"{spread}, which makes the plug-in's learning that much cheaper"
        return f"that family fits best, although {spread}"
    if ratio > 1:
        return f"{spread}, which multiplies the plug-in's cost of learning and not its own"
    return "that family fits best, and it recovers soonest from the fixed prior"


def verdict(comparison: Comparison) -> str:
    level, level_bits = min(comparison.level_bits.items(), key=lambda item: item[1])
    best = comparison.best
    if best is None:
        dtype = comparison.excerpt.arrays[0].dtype
        return f"Level {level} is smallest; the named codes take integers, not {dtype}."
    code = f"{best.name} ({best.family})"
    gain = 1 - level_bits / best.real_bits
    if gain <= 0:
        return f"The code {code} wins, because {_reason(best)}."
    cause = (
        "it can also learn the distribution's shape and use neighbouring values"
        if gain > _CLEAR_GAIN
        else "the data leave little more to learn than one parameter"
    )
    return (
        f"Level {level} wins by {'' if gain > _CLEAR_GAIN else 'only '}{gain:.1%}, since {cause}; "
        f"the best named code is {code}, because {_reason(best)}."
    )
