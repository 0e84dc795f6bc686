// Was my data read? All that `easerve check` says, for the live model.

import { call, liveManifest } from "./api.js";
import { card, h, note, prose, table, tiles } from "./dom.js";
import { loaded } from "./loading.js";
import { count, when } from "./words.js";

function source({ source: name, read, kept, columns, unused = [], events = {}, skipped, notes = [] }) {
  const rows = [
    ...Object.entries(events).map(([event, [number, meaning]]) => [count(number), `The event ${event}: ${meaning}`, ""]),
    ...Object.entries(skipped).map(([why, { rows: number, lines }]) => [count(number), why, lines.join(", ") + (number > lines.length ? ", …" : "")]),
  ];
  return card(name, h("p", {}, `${count(kept)} of ${count(read)} rows were kept.`),
    h("div", { class: "chips" }, Object.entries(columns).map(([role, column]) => h("span", { class: "badge" }, `${column} → ${role}`))),
    unused.length > 0 && note(`Columns that were not used: ${unused.join(", ")}`),
    rows.length > 0 && table(`Rows of ${name}`, ["Rows", "Meaning", "First lines"], rows), notes.map((text) => note(text)));
}

const read = ([{ counts, trained_at, findings, reading }, { fields }]) => [
  card("Was my data read?",
    tiles(["Customers", count(counts.users)], ["Items", count(counts.items)], ["Pairs", count(counts.interactions), "of a customer and an item"]),
    findings.length > 0 && h("ul", { class: "lines", "aria-label": "Findings" }, findings.map(({ text, remedy }) =>
      h("li", {}, remedy ? h("p", { class: "problem" }, text, " ", remedy) : text))),
    note(prose(`As of the training of ${when(trained_at)}. \`easerve check\` says the same of new files.`))),
  reading.map(source),
  card("Fields", h("div", { class: "chips" }, fields.map(({ name, type }) => h("span", { class: "badge" }, `${name}: ${type}`)))),
];

export const dataView = (signal) => loaded(() => Promise.all([liveManifest(), call("fields")]), read, signal, 10_000);
