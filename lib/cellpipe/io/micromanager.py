"""Micro-Manager's metadata: a summary of the acquisition as planned, and a record for each image."""

import json
import re
from contextlib import suppress
from itertools import islice
from typing import Any

from cellpipe.io import units
from cellpipe.io.recording import Facts

METADATA = "metadata.txt"
_SUMMARY = re.compile(r'"Summary"\s*:\s*')
_FIRST_IMAGE_OF_A_FRAME = re.compile(r'"(?:FrameKey-[0-9]+-0-0|Metadata-[^"]*channel000[^"]*_z000\.tif)"\s*:\s*')


def parse(text: str) -> Facts:
    """What the metadata.txt of a folder of separate images says. A stopped acquisition leaves it unfinished."""

    def objects_after(key: re.Pattern[str], count: int | None = None) -> list[dict[str, Any]]:
        found = []
        with suppress(json.JSONDecodeError):
            for match in islice(key.finditer(text), count):
                found.append(json.JSONDecoder().raw_decode(text, match.end())[0])
        return found

    summaries = objects_after(_SUMMARY, 1)
    return facts_of(summaries[0], objects_after(_FIRST_IMAGE_OF_A_FRAME)) if summaries else Facts()


def facts_of(summary: dict[str, Any], images: list[dict[str, Any]]) -> Facts:
    """The facts in a summary and in the records of successive frames. A size of 0 means "not calibrated"."""
    first = images[0] if images else {}
    width = float(first.get("PixelSizeUm") or summary.get("PixelSize_um") or 0)
    depth = abs(float(summary.get("z-step_um") or 0))
    stamps = {t: float(image["ElapsedTime-ms"]) / 1000 for t, image in enumerate(images) if "ElapsedTime-ms" in image}
    interval = units.interval_of(units.seconds(summary.get("Interval_ms"), "ms"), stamps)
    return Facts({"Z": (depth, "µm"), "Y": (width, "µm"), "X": (width, "µm")}, interval, summary.get("ChNames") or [])
