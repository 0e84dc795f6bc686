// Find, hide and unhide an item.

import { action } from "./actions.js";
import { call } from "./api.js";
import { badge, button, card, h, labelled, note, row, select, show } from "./dom.js";
import { loaded } from "./loading.js";
import { shownFields, summary, titleOf } from "./picker.js";
import { count } from "./words.js";

const PAGE = 25;
const STATES = { "": "All", "hidden=true": "Hidden", "available=true": "Recommended", "available=false": "Not recommended" };

function stateOf({ hidden, available, fields }) {
  if (hidden) return badge("Hidden", "warn");
  return !available && badge(fields.in_stock === false ? "Out of stock" : "Not for sale");
}

/** A line is drawn again from the answer to its change, which another replica may not have yet. */
function line(item, names, element = h("li")) {
  const verb = item.hidden ? "Unhide" : "Hide";
  return show(element, summary(item, names), stateOf(item), action(verb, async () => {
    line(await call(`items/${encodeURIComponent(item.item_id)}`, { method: "PATCH", body: { hidden: !item.hidden } }), names, element);
    return item.hidden ? `${titleOf(item)} is no longer hidden.` : `${titleOf(item)} is hidden from every list.`;
  }, { "aria-label": `${verb} ${titleOf(item)}` }));
}

export function itemsView(signal, parameters) {
  let offset = 0, fields;
  function changed(pause, to = 0) {
    offset = to;
    history.replaceState(null, "", `#items?${new URLSearchParams({ q: query.value, state: state.value })}`);
    list.reload(pause);
  }
  const query = h("input", { type: "search", placeholder: "A title or an id", maxlength: 200, value: parameters.get("q"), oninput: () => changed(150) });
  const state = select(STATES, parameters.get("state"), { onchange: () => changed() });
  async function ask() {
    fields ??= shownFields((await call("fields")).fields);
    return call(`items?${new URLSearchParams({ q: query.value, limit: PAGE, offset })}&${state.value}`);
  }
  const turn = (label, to) => button(label, () => { changed(0, to); scrollTo(0, 0); });
  const list = loaded(ask, ({ total, items }) => [
    h("ul", { class: "items plain", "aria-label": "Items" }, items.map((item) => line(item, fields))),
    row(note(items.length ? `${count(offset + 1)} to ${count(offset + items.length)} of ${count(total)}` : "No item matches."),
      offset > 0 && turn("Previous", offset - PAGE), offset + PAGE < total && turn("Next", offset + PAGE)),
  ], signal);
  return card("Items", note("A hidden item is in no list until you unhide it, whatever later exports say."),
    row(labelled("Search", query), labelled("Show", state)), list);
}
