// The data that page.py put into the page. `unpack` must have finished before any other module loads.

/** `tables` (tables.py), `masks` (shapes.py) and `views` (pictures.py). */
export const packed = {};

export function bytes(base64) {
  const text = atob(base64);
  const found = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) found[i] = text.charCodeAt(i);
  return found;
}

export function inflated(base64) {
  return new Response(new Blob([bytes(base64)]).stream().pipeThrough(new DecompressionStream("deflate")));
}

export async function unpack() {
  const script = document.getElementById("data");
  Object.assign(packed, JSON.parse(script.textContent));
  script.remove();
  packed.tables = await inflated(packed.tables).json();
}
