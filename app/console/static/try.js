// Build a history from the catalogue, and watch the list change. The address holds all that was chosen.

import { call, hasKey, urlOf } from "./api.js";
import { button, card, fold, h, labelled, note, select, show, snippet } from "./dom.js";
import { filterBox, misses, whyEmpty } from "./filters.js";
import { loaded } from "./loading.js";
import { chips, itemSearch, shownFields, sourceOf, summary, titlesOf } from "./picker.js";
import { INTENTS } from "./words.js";

const MOST_FROM_A_LINK = 50;

function snippets(body, withKey) {
  const url = urlOf("recommend"), json = JSON.stringify(body), quoted = `'${json.replaceAll("'", "'\\''")}'`;
  return [
    snippet("curl", [`curl ${url}`, withKey && '-H "X-API-Key: $EASERVE_API_KEY"', "-H 'Content-Type: application/json'", `-d ${quoted}`].filter(Boolean).join(" \\\n  ")),
    withKey
      ? note("This uses a customer's id or a private field, so set EASERVE_API_KEY in your shell first. A page cannot hold the key: give it a placement.")
      : snippet("fetch", `const response = await fetch("${url}", {\n  method: "POST",\n` +
        `  headers: { "Content-Type": "application/json" },\n  body: JSON.stringify(${json}),\n});`),
  ];
}

function because({ reasons, because: sources = [] }, picked) {
  const titles = sources.filter(({ item_id, contribution }) => picked.has(item_id) && contribution > sources[0].contribution / 4);
  const text = reasons?.[0]?.text ?? (titles.length && `Because of ${titles.map(({ item_id }) => picked.get(item_id)).join(" and ")}`);
  return Boolean(text) && h("small", { class: "because" }, text);
}

function playground({ fields, open, titles }, parameters, explain, signal) {
  const picked = new Map(titles), names = shownFields(fields), code = h("div");
  let query = parameters.get("q") ?? "";

  function remember() {
    const state = [...[...picked.keys()].map((id) => ["history", id]), ["intent", intent.value], ["filter", filter.value], ["q", query]];
    history.replaceState(null, "", `#try?${new URLSearchParams(state.filter(([, value]) => value))}`);
  }
  const changed = (pause) => { remember(); list.reload(pause); };

  const past = chips(picked, changed, "Pick items from the catalogue. Until then, the list is what sells now.");
  const intent = select(INTENTS, parameters.get("intent"), { onchange: () => changed() });
  const [filter, help] = filterBox(fields, parameters.get("filter") ?? "", changed);
  // It stays out of the address, since it is often an e-mail address.
  const customer = h("input", { placeholder: "An id or an e-mail address", maxlength: 512, oninput: () => changed(400) });

  async function ask() {
    const body = { history: [...picked.keys()], intent: intent.value, limit: 8 }, user = customer.value.trim();
    if (filter.value.trim()) body.filter = filter.value;
    if (user) body.user_id = user;
    // The copied request asks only for public fields, so that it needs no key unless it must.
    const words = new Set(filter.value.replace(/'[^']*'|"[^"]*"/g, "").split(/\W+/));
    const isPrivate = user || fields.some(({ name }) => words.has(name) && !open.includes(name));
    show(code, snippets({ ...body, fields: names.filter((name) => open.includes(name)) }, isPrivate));
    const { items, unknown_items } = await call("recommend", { body: { ...body, fields: names, explain } });
    return { body, items, unknown_items, missed: items.length ? [] : await misses(filter.value, fields) };
  }

  const list = loaded(ask, ({ body, items, unknown_items, missed }) => [
    unknown_items.length > 0 && note(`Not known here: ${unknown_items.join(", ")}`),
    items.length > 0 && h("ol", { class: "items", "aria-label": "Recommendations" }, items.map((item) =>
      h("li", {}, button([summary(item, names, because(item, picked)), sourceOf(item)], () => past.add(item), { title: "Add to the history" })))),
    !items.length && (body.filter ? whyEmpty(missed, filter, fields)
      : note(body.intent === "again" ? "This lists only what was bought before. Pick some items." : "No item is left to recommend.")),
  ], signal);

  const typed = (text) => { query = text; remember(); };
  return h("div", { class: "columns" },
    card("Catalogue", itemSearch("Search the catalogue", names, past.add, signal, { text: query, typed })),
    h("div", { class: "stack" },
      card("History", past, hasKey() && labelled("And all that this customer has done", customer)),
      card("Recommendations", labelled("Intent", intent), filter, help, !hasKey() && note("Unlock to use the private fields too."), list),
      fold("The same request, as code", code)));
}

export function tryView(signal, parameters, model) {
  async function ask() {
    const [{ fields }, open, titles] = await Promise.all([
      call("fields"), call("search?limit=1", { key: null }), titlesOf(parameters.getAll("history").slice(-MOST_FROM_A_LINK))]);
    return { fields, open: open.fields, titles: [...titles] };
  }
  return loaded(ask, (content) => playground(content, parameters, model.kind !== "lrec", signal), signal);
}
