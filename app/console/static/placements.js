// The placements, and the page of one.

import { call } from "./api.js";
import { card, h, note, row, table } from "./dom.js";
import { experimentsOn } from "./experiments.js";
import { loaded } from "./loading.js";
import { placementEditor } from "./placement_editor.js";
import { titlesOf } from "./picker.js";
import { INTENTS } from "./words.js";

const listed = ({ placements }) => card("Placements",
  note("A placement is a shelf's saved options. A page names it, so you change the shelf here, with no deploy."),
  placements.length > 0 && table("Placements", ["Name", "Shows", "Items", "Filter", "Pins"], placements.map((one) => [
    h("a", { href: `#placements?${new URLSearchParams({ name: one.name })}` }, one.name),
    INTENTS[one.intent ?? "discover"], one.limit ?? 10, one.filter && h("code", {}, one.filter), one.pins?.length || ""])),
  row(h("a", { class: "button primary", href: "#placements?new" }, "New placement")));

export function placementsView(signal, parameters) {
  if (!parameters.has("name") && !parameters.has("new")) return loaded(() => call("placements"), listed, signal, 5000);
  async function ask() {
    const name = parameters.get("name");
    const [{ name: _, ...saved }, { fields }, { items: [bestseller] }] = await Promise.all([
      name ? call(`placements/${encodeURIComponent(name)}`) : {}, call("fields"), call("search?limit=1")]);
    return { name, saved, fields, bestseller, titles: [...await titlesOf((saved.pins ?? []).map(({ item_id }) => String(item_id)))] };
  }
  const page = loaded(ask, (content) => [
    placementEditor(content, signal), content.name && experimentsOn(content.name, content.saved, page.reload, signal)], signal);
  return page;
}
