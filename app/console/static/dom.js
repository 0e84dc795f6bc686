// Elements are only ever built from nodes and text, so an item's text can never become markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...nodes(children));
  return element;
}

const nodes = (children) => children.flat(Infinity).filter((child) => child || child === 0);
const CONTROLS = "button, a, input, select, summary, [tabindex]";
const nameOf = (control) => control.dataset.key ?? control.ariaLabel ?? control.textContent;

export const h = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Replace an element's content. Focus stays on the control of the same name, or else in the same place. */
export function show(element, ...children) {
  const focused = document.activeElement, place = [...element.querySelectorAll(CONTROLS)].indexOf(focused);
  element.replaceChildren(...nodes(children));
  if (place >= 0) {
    const controls = [...element.querySelectorAll(CONTROLS)];
    const next = controls.find((one) => one === focused) ?? controls.find((one) => nameOf(one) === nameOf(focused))
      ?? controls[Math.min(place, controls.length - 1)] ?? element.closest(".card")?.querySelector("h2");
    next?.focus({ preventScroll: true });
  }
  return element;
}

/** The second click of a double click is ignored, since by then something else may be under the pointer. */
export const button = (label, onclick, attributes = {}) =>
  h("button", { type: "button", onclick: (event) => event.detail < 2 && onclick(event), ...attributes }, label);

export const card = (title, ...children) =>
  h("section", { class: "card" }, h("h2", { tabindex: -1 }, title), children);

/** Text in which `this` is code. */
export const prose = (text) => text.split("`").map((part, place) => (place % 2 ? h("code", {}, part) : part));
export const note = (...text) => h("p", { class: "note" }, text);
export const problem = (error) => h("p", { class: "problem", role: "alert" }, prose(error.message));
export const badge = (text, kind = "") => h("span", { class: `badge ${kind}` }, text);
export const row = (...children) => h("div", { class: "row" }, children);
export const labelled = (text, ...controls) => h("label", { class: "labelled" }, h("span", {}, text), controls);
export const fold = (title, ...children) => h("details", { class: "card" }, h("summary", {}, title), children);

export const select = (options, value, attributes = {}) => h("select", attributes,
  Object.entries(options).map(([name, label]) => h("option", { value: name, selected: name === value }, label)));

export const tiles = (...entries) =>
  h("dl", { class: "tiles" }, entries.map(([label, value, detail]) =>
    h("div", {}, h("dt", {}, label), h("dd", {}, value), detail && h("dd", { class: "note" }, detail))));

/** On a phone each row becomes a block, and each cell carries its heading. */
export const table = (label, headings, rows) => h("table", { "aria-label": label },
  h("thead", {}, h("tr", {}, headings.map((heading) => h("th", { scope: "col" }, heading)))),
  h("tbody", {}, rows.map((cells) => h("tr", {}, cells.map((cell, place) => h("td", { "data-heading": headings[place] }, cell))))));

export function snippet(label, text) {
  const code = h("pre", {}, text);
  const copy = button("Copy", async () => {
    getSelection().selectAllChildren(code);
    copy.textContent = (await navigator.clipboard?.writeText(text).then(() => "Copied", () => null)) ?? "Selected";
  }, { "aria-label": `Copy the ${label}` });
  return h("div", { class: "snippet" }, row(h("h3", {}, label), copy), code);
}
