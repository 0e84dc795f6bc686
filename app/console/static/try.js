// Build a history from the catalogue, and watch the list change.

import { call, urlOf } from "./api.js";
import { badge, button, card, h, note, problem, show } from "./dom.js";

const DETAILS = ["brand", "vendor", "category", "price"];
const liked = new Map(); // item id to title, oldest first. It outlives the view.
let filterText = "", intent = "discover";
const INTENTS = {
  discover: "Something new", next: "Their next order", again: "Buy again", together: "Goes with these",
  similar: "Stands in for these", popular: "What sells now",
};

const titleOf = (item) => item.fields?.title ?? item.item_id;

function summary(item, ...more) {
  const [image] = [item.fields?.image].flat();
  const details = DETAILS.flatMap((name) => item.fields?.[name] ?? []).join(" · ");
  return [
    /^(https:\/\/|\/|data:image\/)/.test(image) && h("img", { src: image, alt: "", loading: "lazy" }),
    h("span", { class: "about" }, h("strong", {}, titleOf(item)), details && h("small", {}, details), more),
  ];
}

function snippet(label, text) {
  const copy = button("Copy", async () => {
    getSelection().selectAllChildren(code);
    await navigator.clipboard?.writeText(text);
    copy.textContent = navigator.clipboard ? "Copied" : "Selected";
  }, { "aria-label": `Copy the ${label} request` });
  const code = h("pre", { tabindex: 0 }, text);
  return h("div", { class: "snippet" }, h("div", { class: "row" }, h("h3", {}, label), copy), code);
}

function snippets(body) {
  const url = urlOf("recommend"), json = JSON.stringify(body);
  const quoted = `'${json.replaceAll("'", "'\\''")}'`;
  return [
    snippet("curl", `curl ${url} \\\n  -H 'Content-Type: application/json' \\\n  -d ${quoted}`),
    snippet("fetch", `const response = await fetch("${url}", {\n  method: "POST",\n` +
      `  headers: { "Content-Type": "application/json" },\n  body: JSON.stringify(${json}),\n});`),
    note("A field that is not in EASERVE_PUBLIC_FIELDS also needs the X-API-Key header."),
  ];
}

/** Calls `work` after a pause in typing, and lets it check that no later call has begun. */
function latest(work) {
  let turn = 0;
  return (pause = 0) => {
    const mine = ++turn, isCurrent = () => mine === turn;
    setTimeout(() => isCurrent() && work(isCurrent), pause);
  };
}

export function tryView(model) {
  let fields = [];
  const found = h("ul", { class: "items", "aria-label": "Catalogue" }, h("li", {}, note("Loading…")));
  const chips = h("div", { class: "chips", role: "group", "aria-label": "History" });
  const list = h("ol", { class: "items", "aria-label": "Recommendations" });
  const errors = h("div"), code = h("div"), hint = note();
  const query = h("input", {
    type: "search", placeholder: "Search by title", "aria-label": "Search the catalogue", maxlength: 200,
    oninput: () => search(120),
  });
  const filter = h("input", {
    placeholder: "Filter, such as price < 50", "aria-label": "Filter", value: filterText, spellcheck: "false",
    oninput: () => { filterText = filter.value; recommend(400); },
  });

  const question = h("select", {
    "aria-label": "Intent", onchange: () => { intent = question.value; recommend(); },
  }, Object.entries(INTENTS).map(([value, label]) => h("option", { value, selected: value === intent }, label)));

  const change = (edit) => () => {
    edit();
    recommend();
  };
  const row = (item, ...content) => h("li", {}, h("button", {
    type: "button", title: "Add to the history",
    onclick: change(() => {
      liked.delete(item.item_id);
      liked.set(item.item_id, titleOf(item));
    }),
  }, content));

  function recommended(item) {
    const reasons = item.because?.filter((reason) => reason.contribution > item.because[0].contribution / 4)
      .map((reason) => liked.get(reason.item_id)).join(" and ");
    const why = item.reasons?.[0]?.text ?? (reasons && `Because you liked ${reasons}`);
    return row(item, summary(item, why && h("small", { class: "because" }, why)),
      item.source === "popular" ? badge("Popular") : h("span", { class: "score" }, item.score.toPrecision(2)));
  }

  const search = latest(async (isCurrent) => {
    try {
      const answer = await call(`search?${new URLSearchParams({ q: query.value })}`);
      if (!isCurrent()) return;
      const isFirst = !hint.textContent;
      fields = ["title", "image", ...DETAILS].filter((name) => answer.fields.includes(name));
      hint.textContent = `Fields: ${answer.fields.join(", ")}`;
      const rows = answer.items.map((item) => row(item, summary(item), h("span", { class: "add" }, "+")));
      show(found, rows.length ? rows : h("li", {}, note("No available item has these words in its title.")));
      if (isFirst) recommend();
    } catch (error) {
      show(found, h("li", {}, problem(error)));
    }
  });

  const recommend = latest(async (isCurrent) => {
    const hadFocus = chips.contains(document.activeElement) || list.contains(document.activeElement);
    const body = { history: [...liked.keys()], limit: 8, fields, explain: model.kind !== "lrec" };
    if (intent !== "discover") body.intent = intent;
    if (filterText.trim()) body.filter = filterText;
    show(chips, [...liked].map(([id, title]) =>
      button(`${title} ×`, change(() => liked.delete(id)), { class: "chip", "aria-label": `Remove ${title}` })),
    liked.size ? button("Clear", change(() => liked.clear())) : note("Pick items from the catalogue. Until then, the list is what is popular now."));
    show(code, snippets(body));
    list.setAttribute("aria-busy", true);
    try {
      const { items } = await call("recommend", { body });
      if (!isCurrent()) return;
      show(errors);
      show(list, items.length ? items.map(recommended) : h("li", {}, note("No item is left to recommend.")));
      if (hadFocus) list.querySelector("button")?.focus({ preventScroll: true });
    } catch (error) {
      if (isCurrent()) show(errors, problem(error));
    }
    list.removeAttribute("aria-busy");
  });

  search();
  return h("div", { class: "columns" },
    card("Catalogue", query, found),
    h("div", { class: "stack" },
      card("History", chips),
      card("Recommendations", question, filter, errors, hint, list),
      h("details", { class: "card" }, h("summary", {}, "The same request, as code"), code)));
}
