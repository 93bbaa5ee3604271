// Making elements. Users' text reaches the page only as text nodes, never as markup.

export const $ = (id) => document.getElementById(id);

/** A new element with these properties, holding these elements and strings. */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** A button that shows its key. */
export function keyButton(key, text, onclick) {
  return element("button", { onclick }, element("kbd", {}, key), ` ${text}`);
}

export function tableRow(cells, tag = "td") {
  return element("tr", {}, ...cells.map((cell) => element(tag, {}, cell)));
}

/** Fill a menu from pairs of a value and its text. */
export function fillMenu(menu, choices) {
  menu.replaceChildren(...choices.map(([value, text]) => element("option", { value }, text)));
}

export function download(name, type, text) {
  const href = URL.createObjectURL(new Blob([text], { type }));
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export const csv = (rows) => rows.map((row) => `${row.join(",")}\n`).join("");
