"""An evaluation as text."""

from typing import TYPE_CHECKING

from partwise_learner.wording import plural

from .terminal import console, table

if TYPE_CHECKING:
    from partwise_learner.evaluation import Evaluation, Mistake


def print_evaluation(evaluation: "Evaluation", failed: int) -> None:
    output = console()
    output.print("\n".join(_headlines(evaluation, failed)), end="\n\n", soft_wrap=True)
    groups = [
        (name, f"{it.images:,}", f"{it.flagged:,}", f"{it.unjudged:,}", _area(it.auroc))
        for name, it in [("good", evaluation.good), *evaluation.faults.items()]
    ]
    output.print(table(["kind", "images", "called odd", "no verdict", "AUROC"], groups, left=["kind"]))
    if evaluation.rates:
        rates = [
            (f"{it.rate:.0%}", f"{it.false_alarms:.1%}", f"{it.hits:.1%}", f"{it.shift:+.2f}")
            for it in evaluation.rates
        ]
        output.print("\nWith the threshold moved to call at most this share of the good images odd:")
        output.print(table(["share", "false alarms", "hits", "moved by"], rates))
    if evaluation.worst_misses:
        output.print("\nThe worst misses:")
        rows = [_cells(mistake) for mistake in evaluation.worst_misses]
        output.print(table(["score", "threshold", "source"], rows, left=["source"]))
    if evaluation.worst_false_alarms:
        output.print("\nThe worst false alarms:")
        rows = [(*_cells(mistake), str(mistake.match.reason)) for mistake in evaluation.worst_false_alarms]
        output.print(table(["score", "threshold", "source", "reason"], rows, left=["source", "reason"]))


def _headlines(evaluation: "Evaluation", failed: int) -> list[str]:
    good, faults = evaluation.good, evaluation.faults.values()
    odd, caught = sum(group.images for group in faults), sum(group.flagged for group in faults)
    good_images = plural(good.images, "good image")
    among = ", among the images that have a verdict" if evaluation.no_verdict else ""
    lines = [
        "No AUROC: it needs verdicts on both good and odd images."
        if evaluation.auroc is None
        else f"AUROC {evaluation.auroc:.3f}{among}",
        f"Hits: {caught:,} of {plural(odd, 'odd image')} ({evaluation.hits:.1%})",
        f"False alarms: {good.flagged:,} of {good_images} ({evaluation.false_alarms:.1%})",
    ]
    if pixels := evaluation.pixels:
        lines.append(
            f"Pixel AUROC {pixels.auroc:.3f}, over {plural(pixels.images, 'odd image')} with a mask; "
            f"the hottest pixel points at the fault in {pixels.pointed:.1%}"
        )
    lines += [f"No verdict on {plural(n, 'image')}: {reason}" for reason, n in evaluation.no_verdict.items()]
    return lines + [f"Left out: {plural(failed, 'image')} that could not be used"] * bool(failed)


def _area(auroc: float | None) -> str:
    return "-" if auroc is None else f"{auroc:.3f}"


def _cells(mistake: "Mistake") -> tuple[str, ...]:
    match = mistake.match
    return (
        f"{match.score:.2f}",
        "-" if match.threshold is None else f"{match.threshold:.2f}",
        str(match.source),
    )
