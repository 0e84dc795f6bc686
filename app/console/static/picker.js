// Items in a list, a search for one, and a row of those that were picked.

import { call } from "./api.js";
import { badge, button, h, note, show } from "./dom.js";
import { loaded } from "./loading.js";

const MOST_DETAILS = 4, LONGEST_DETAIL = 40;
const NO_DETAILS = /^(title|images?|url|link|in_stock|first_sale|last_sale|recent_sales)$/;

export const titleOf = (item) => item.fields?.title ?? item.item_id;

/** The catalogue's own fields that are worth a line under a title: prices and categories first. */
export function shownFields(fields) {
  const rank = ({ name, type, distinct }) => (name === "price" ? 0 : type === "number" ? 2 : distinct <= 500 ? 1 : 3);
  const details = fields.filter(({ name, type, values, distinct }) =>
    !NO_DETAILS.test(name) && ["text", "list", "number"].includes(type) && values.length && distinct > 1);
  const names = details.sort((a, b) => rank(a) - rank(b)).slice(0, MOST_DETAILS).map(({ name }) => name);
  return [...["title", "image"].filter((name) => fields.some((field) => field.name === name)), ...names];
}

export function summary(item, names, ...more) {
  const [image] = [item.fields?.image].flat();
  const details = names.filter((name) => !NO_DETAILS.test(name) && item.fields?.[name] != null)
    .map((name) => `${name} ${[item.fields[name]].flat().slice(0, 3).join(", ")}`).filter((text) => text.length <= 2 * LONGEST_DETAIL);
  return [
    /^(https:\/\/|\/|data:image\/)/.test(image) && h("img", { src: image, alt: "", loading: "lazy" }),
    h("span", { class: "about" }, h("strong", {}, titleOf(item)), h("small", {}, [item.item_id, ...details].join(" · ")), more),
  ];
}

export const sourceOf = ({ source }) => source !== "model" && badge(source === "pinned" ? "Pinned" : "Popular");

/** A search box, and its results as buttons. */
export function itemSearch(label, names, pick, signal, { text = "", limit = 12, typed } = {}) {
  const input = h("input", {
    type: "search", placeholder: "A title or an id", "aria-label": label, maxlength: 200, value: text,
    oninput: () => { typed?.(input.value); results.reload(120); },
  });
  const results = loaded(() => call(`search?${new URLSearchParams({ q: input.value, limit })}`), ({ items }) =>
    (items.length
      ? h("ul", { class: "items found", "aria-label": "Catalogue" }, items.map((item) =>
        h("li", {}, button([summary(item, names), h("span", { class: "add" }, "+")], () => pick(item)))))
      : note("No item that is for sale has these words in its title.")), signal);
  return [input, results];
}

/** Each id's title, as far as the service still offers the item. */
export async function titlesOf(ids) {
  const titleFor = (id) => call(`search?${new URLSearchParams({ q: id.slice(0, 200) })}`).then(({ items }) =>
    [id, titleOf(items.find((item) => item.item_id === id) ?? { item_id: id })]);
  return new Map(await Promise.all(ids.map(titleFor)));
}

/** `picked` maps ids to titles, oldest first. */
export function chips(picked, changed, whenEmpty) {
  const element = h("div", { class: "chips", role: "group", "aria-label": "History" });
  const change = (edit) => { edit(); draw(); changed(); };
  const draw = () => show(element, [...picked].map(([id, title]) =>
    button(`${title} ×`, () => change(() => picked.delete(id)), { class: "chip", "aria-label": `Remove ${title}`, "data-key": id })),
  picked.size ? picked.size > 1 && button("Clear", () => change(() => picked.clear())) : note(whenEmpty));
  element.add = (item) => change(() => {
    picked.delete(item.item_id);
    picked.set(item.item_id, titleOf(item));
  });
  return draw();
}
