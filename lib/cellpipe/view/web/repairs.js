// The list of the masks that the tracker changed, drew or dropped.
import { grid, result, tables } from "page/data.js";
import { addTab, List } from "page/lists.js";
import { typicalRadius, visit, visitObject } from "page/navigate.js";
import { INK } from "page/pen.js";
import { repairName } from "page/words.js";

function show({ t, object, place }) {
  if (object >= 0) return visitObject(object);
  const spot = { z: place.at(-3) ?? 0, y: place.at(-2), x: place.at(-1) };
  const radius = typicalRadius();
  visit(t, [spot], radius, { spot: { ...spot, t, radius, text: "dropped", ink: INK.repair } });
}

export function setUpRepairs() {
  const repairs = tables.dropped.map(([t, ...place]) => ({ t, object: -1, place }));
  for (let i = 0; i < result.count; i++) if (result.repair[i]) repairs.push({ t: result.frame[i], object: i });
  repairs.sort((a, b) => a.t - b.t);
  addTab("repaired", `Repairs (${repairs.length})`);
  const list = new List("repaired", {
    columns: ["#", "frame", "track", "mask"],
    cells: ({ rank, t, object }) => [
      rank,
      grid.numbers[t],
      ...(object < 0 ? ["", "dropped"] : [result.label[object], repairName(object)]),
    ],
    go: show,
    empty: "No mask is marked as repaired. Only Zarr, GEFF and a pipe hold these marks.",
  });
  list.fill(repairs.map((repair, n) => ({ ...repair, rank: n + 1 })));
}
