// Decoding frames as they are needed, and keeping the last few.
import { Masks } from "page/masks.js";
import { bytes, packed } from "page/packed.js";

const KEPT_FRAMES = 8; // two on the screen, their neighbours, and a step back
const kept = new Map();

/** A promise of a frame: its index `t`, its `masks` by layer, and its `pictures` by view. */
export function frame(t, channel) {
  const key = `${t} ${channel}`;
  const promise = kept.get(key) ?? decoded(t, channel);
  kept.delete(key);
  kept.set(key, promise);
  if (kept.size > KEPT_FRAMES) {
    const [oldest] = kept.keys();
    kept.get(oldest).then(release);
    kept.delete(oldest);
  }
  return promise;
}

async function decoded(t, channel) {
  const [masks, pictures] = await Promise.all([
    mapped(packed.masks.layers, (frames) => Masks.of(frames[t])),
    mapped(packed.views, (view) => createImageBitmap(new Blob([bytes(view.frames[t][channel])]))),
  ]);
  return { t, masks, pictures };
}

function release({ pictures }) {
  for (const picture of Object.values(pictures)) picture.close();
}

/** An object with the same keys, whose values have gone through an asynchronous function. */
async function mapped(object, change) {
  const entries = Object.entries(object).map(async ([key, value]) => [key, await change(value)]);
  return Object.fromEntries(await Promise.all(entries));
}
