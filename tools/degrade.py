from dataclasses import dataclass
from typing import Literal

from .command import Transforms, main_for, number, option, summary


@dataclass(frozen=True)
class Options(Transforms):
    """Put segmentation errors into true masks, to test trackers with.

    The output has no lineage, and its labels are shuffled in every frame. --fraction 0 does only that.

    Example:
      degrade 01_GT/TRA --error mixed --fraction 0.1 --seed 1 | track-graph | evaluate --truth 01_GT
    """

    error: Literal["missing", "merge", "split", "mixed"] = option("mixed", "the kind of error")
    fraction: float = option(0.1, "the share of all masks to change", "F", type=number(float, 0, 1))
    seed: int = option(0, "of the random choices", "N", type=number(int, 0))


def run(options: Options) -> str:
    from cellpipe.synthetic.degrade import degrade

    write = options.writer()
    masks = options.read(points=False)
    options.progress("degrading")
    degraded, damage = degrade(masks, options.error, options.fraction, options.seed)
    write(degraded)
    if damage.changed < damage.wanted:
        options.warn(
            f"the fraction {options.fraction:g} cannot be reached: only {damage.changed} of the {damage.wanted} masks "
            f"wanted are {'close enough to merge' if options.error == 'merge' else 'large enough to split'}"
        )
    kinds = f"{damage.merged} merged, {damage.split} split, {damage.removed} removed"
    return f"changed {damage.changed} of {len(masks.objects)} masks ({kinds}); {summary(degraded)}"


main = main_for(Options, run)
