// Make or change a placement, beside what it would show.

import { action, confirmed } from "./actions.js";
import { call, urlOf } from "./api.js";
import { button, card, h, labelled, note, row, select, show, snippet } from "./dom.js";
import { filterBox, misses, whyEmpty } from "./filters.js";
import { loaded } from "./loading.js";
import { chips, itemSearch, sourceOf, summary, titleOf } from "./picker.js";
import { INTENTS } from "./words.js";

const CARD_FIELDS = ["title", "image", "price", "url", "link"];
const ABOUT_A_PRODUCT = ["together", "similar"];
const NAME = /^[A-Za-z0-9][\w.-]{0,63}$/, FEW = 4;

function twoLines(name, intent) {
  const product = ABOUT_A_PRODUCT.includes(intent) ? ' item="PRODUCT_ID"' : "";
  return [
    snippet("HTML", `<script src="${urlOf("widget.js")}" defer></script>\n<easerve-shelf placement="${name}"${product} link="/products/{id}"></easerve-shelf>`),
    note(product && "Put each page's own id in place of PRODUCT_ID. ", "Set link to the form of your products' addresses. Clicks count once the page tells the widget of consent."),
  ];
}

/** An input that edits one property of an object. A blank one takes the property away. */
function bound(object, name, changed, { type = "text", ...attributes } = {}) {
  const isNumber = type === "number" || type === "range";
  const input = h("input", {
    type, ...attributes, value: type === "date" ? object[name]?.slice(0, 10) : object[name] ?? (type === "range" && 0),
    oninput: () => {
      object[name] = input.value === "" ? undefined : isNumber ? Number(input.value) : input.value;
      changed(300);
    },
  });
  return input;
}

/** A line of controls for each entry of a list, with a button that removes it. */
function lines(entries, controls, nameOf, changed) {
  const element = h("ul", { class: "lines" });
  const change = (edit) => { edit(); draw(); changed(); };
  const draw = () => show(element, entries.map((entry, place) => h("li", { class: "row" }, controls(entry),
    button("Remove", () => change(() => entries.splice(place, 1)), { "aria-label": `Remove ${nameOf(entry)}` }))));
  element.add = (entry) => change(() => entries.push(entry));
  return draw();
}

export function placementEditor({ name, saved, fields, titles, bestseller }, signal) {
  const names = fields.map((field) => field.name), pinTitles = new Map(titles), picked = new Map();
  const start = name ? saved : { limit: 6, fields: CARD_FIELDS.filter((field) => names.includes(field)) };
  const { pins = [], boosts = [], max_per = {}, ...draft } = structuredClone(start);
  const caps = Object.entries(max_per).map(([field, most]) => ({ field, most }));
  const changed = (pause) => preview.reload(pause), html = h("div", {}, name && twoLines(name, draft.intent));

  const ownName = h("input", { maxlength: 64, placeholder: "product-page", autocapitalize: "off" });
  // The page may set an intent that the placement leaves open, so one is saved only once it is chosen.
  const intent = select(INTENTS, draft.intent, { onchange: () => { draft.intent = intent.value; pickAProduct(); changed(); } });
  const [filter, help] = filterBox(fields, draft.filter ?? "", changed);
  const boxes = [...new Set([...names, ...draft.fields ?? []])].map((field) =>
    h("input", { type: "checkbox", value: field, checked: draft.fields?.includes(field), onchange: () => changed() }));
  const groups = Object.fromEntries(fields.filter(({ type }) => ["text", "list"].includes(type)).map((field) => [field.name, field.name]));

  const pinLines = lines(pins, (pin) => [
    h("strong", { class: "whole" }, pinTitles.get(String(pin.item_id))),
    labelled("Position", bound(pin, "position", changed, { type: "number", min: 1, max: 500, placeholder: 1 })),
    labelled("From", bound(pin, "from", changed, { type: "date" })), labelled("Until", bound(pin, "until", changed, { type: "date" })),
  ], (pin) => `the pin of ${pinTitles.get(String(pin.item_id))}`, changed);
  const capLines = lines(caps, (cap) => [
    labelled("At most", bound(cap, "most", changed, { type: "number", min: 1 })),
    labelled("Of each", select({ ...groups, [cap.field]: cap.field }, cap.field, { onchange: ({ target }) => { cap.field = target.value; changed(); } })),
  ], () => "the cap", changed);
  const boostLines = lines(boosts, (boost) => [
    labelled("Items that match", bound(boost, "filter", changed)),
    labelled("Times", bound(boost, "factor", changed, { type: "number", step: 0.1, min: 0 })),
  ], () => "the boost", changed);

  const placement = () => ({
    ...draft, filter: filter.value.trim() || undefined, fields: boxes.filter((box) => box.checked).map((box) => box.value), pins,
    boosts: boosts.filter((boost) => boost.filter), max_per: Object.fromEntries(caps.map(({ field, most = 1 }) => [field, most])),
  });

  const past = chips(picked, changed, "Nothing is picked, as for a new visitor.");
  const preview = loaded(async () => {
    const body = { placement: placement(), history: [...picked.keys()] }, { items } = await call("previews", { body });
    return { body, items, missed: items.some(({ source }) => source !== "pinned") ? null : await misses(filter.value, fields) };
  }, ({ body, items, missed }) => [
    items.length > 0 && h("ol", { class: "items plain", "aria-label": "Preview" }, items.map((item) =>
      h("li", {}, summary(item, body.placement.fields), sourceOf(item)))),
    missed && (body.placement.filter ? whyEmpty(missed, filter, fields) : !items.length && note("It would show nothing for these items.")),
    pins.some((pin) => !items.some((item) => item.source === "pinned" && item.item_id === String(pin.item_id))) &&
      note("A pin is not shown: it is outside its dates or the shelf's length, not for sale, or among the picked items."),
  ], signal);

  const pickAProduct = () => ABOUT_A_PRODUCT.includes(draft.intent) && !picked.size && bestseller && past.add(bestseller);
  pickAProduct();

  const save = action("Save", async () => {
    const target = name ?? ownName.value.trim();
    if (!NAME.test(target)) {
      ownName.focus();
      throw new Error("Give it a name of letters, digits and hyphens, such as product-page.");
    }
    const isTaken = !name && (await call("placements")).placements.some((one) => one.name === target);
    if (isTaken && !await confirmed(`Replace ${target}?`, "There is a placement of that name, which pages may show.", "Replace it")) return;
    await call(`placements/${target}`, { method: "PUT", body: placement() });
    if (name) show(html, twoLines(name, draft.intent));
    else location.hash = `placements?name=${target}`;
    return `Saved ${target}. Pages have it within a second.`;
  }, { class: "primary" });
  const remove = name && action("Delete", async () => {
    if (!await confirmed(`Delete ${name}?`, "Shelves that name it will show nothing. Its past figures stay in the reports.", "Delete it")) return;
    await call(`placements/${name}`, { method: "DELETE" });
    location.hash = "placements";
    return `Deleted ${name}.`;
  });
  const pin = (item) => {
    pinTitles.set(item.item_id, titleOf(item));
    if (!pins.some((one) => String(one.item_id) === item.item_id)) pinLines.add({ item_id: item.item_id, position: pins.length + 1 });
  };
  const part = (title, isOpen, ...children) => h("details", { open: isOpen }, h("summary", {}, title), children);

  return h("div", { class: "columns even" },
    card(name ? `Placement ${name}` : "New placement",
      !name && labelled("Name", ownName),
      row(labelled("Intent", intent), labelled("Items", bound(draft, "limit", changed, { type: "number", min: 1, max: 500, placeholder: 10 }))),
      filter, help,
      part("Fields for its cards", false, note("Anyone who asks for this placement gets these."),
        h("div", { class: "row" }, boxes.map((box) => h("label", {}, box, " ", box.value)))),
      part("Pins", pins.length > 0, pinLines, itemSearch("Search for an item to pin", [], pin, signal, { limit: FEW })),
      part("Variety, caps and boosts", caps.length + boosts.length > 0 || draft.variety > 0,
        labelled("Variety", bound(draft, "variety", changed, { type: "range", min: 0, max: 1, step: 0.1 })), capLines, boostLines,
        row(Object.keys(groups).length > 0 && button("Add a cap", () => capLines.add({ field: Object.keys(groups).find((field) => field !== "title") ?? "title", most: 2 })),
          button("Add a boost", () => boostLines.add({ factor: 1.5 })))),
      row(save, remove)),
    h("div", { class: "stack" },
      card("Preview", past, part("Pick the page's product, or a history", false, itemSearch("Search for an item to preview with", [], past.add, signal, { limit: FEW })), preview),
      name && card("Put it on a page", html)));
}
