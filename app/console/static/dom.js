// Elements are only ever built from nodes and text, so an item's text can never become markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return show(element, ...children);
}

export const h = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export function show(element, ...children) {
  element.replaceChildren(...children.flat(3).filter((child) => child || child === 0));
  return element;
}

export const button = (label, onclick, attributes = {}) =>
  h("button", { type: "button", onclick, ...attributes }, label);

export const card = (title, ...children) =>
  h("section", { class: "card" }, h("h2", {}, title), children);

export const note = (...text) => h("p", { class: "note" }, text);
export const problem = (error) => h("p", { class: "problem", role: "alert" }, error.message);
export const badge = (text, kind = "") => h("span", { class: `badge ${kind}` }, text);

export const tiles = (...entries) =>
  h("dl", { class: "tiles" }, entries.map(([label, value, detail]) =>
    h("div", {}, h("dt", {}, label), h("dd", {}, value), detail && h("dd", { class: "note" }, detail))));

export const table = (label, headings, rows) =>
  h("div", { class: "scroll", tabindex: 0, role: "group", "aria-label": label }, h("table", {},
    h("thead", {}, h("tr", {}, headings.map((heading) => h("th", { scope: "col" }, heading)))),
    h("tbody", {}, rows.map((row) => h("tr", {}, row.map((cell) => h("td", {}, cell)))))));

export const count = (number) => number.toLocaleString("en");
export const percent = (share) => (Number.isFinite(share) ? `${Math.round(100 * share)}%` : "–");
export const when = (time) =>
  new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

/** Run `step` now and then at intervals, until the signal says that its view has gone. */
export async function repeat(step, milliseconds, signal) {
  while (!signal?.aborted) {
    await step();
    await new Promise((resolve) => setTimeout(resolve, milliseconds));
  }
}
