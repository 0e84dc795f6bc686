// A filter's box, the catalogue's fields and values to build one from, and why one matches nothing.

import { call } from "./api.js";
import { button, h, note, row } from "./dom.js";

const quoted = (text) => `'${text.replaceAll("'", "''")}'`;
const COMPARISON = /(\w+)\s*(?:==?|\bin\b)\s*([([][^)\]]*|'(?:[^']|'')*'|"(?:[^"]|"")*")/gi;
const TEXT = /'(?:[^']|'')*'|"(?:[^"]|"")*"/g;

const range = ({ type, values }) => values.map((value) => (type === "date" ? value.slice(0, 10) : value)).join(" to ");

function examples(field) {
  const { name, type, values } = field;
  if (type === "number") return [[range(field), `${name} <= ${Number(((values[0] + values[1]) / 2).toPrecision(2))}`]];
  if (type === "date") return [[range(field), `${name} > now - 30d`]];
  return values.map((value) => [String(value), `${name} = ${type === "boolean" ? value : quoted(value)}`]);
}

/** The input, and under it each field with its commonest values. */
export function filterBox(fields, text, changed) {
  const usable = fields.filter(({ name, values }) => values.length && !/^(title|images?|url|link)$/.test(name));
  const input = h("input", {
    placeholder: usable.length && `A filter, such as ${examples(usable[0])[0][1]}` || "A filter", "aria-label": "Filter",
    value: text, spellcheck: "false", autocapitalize: "off", maxlength: 2000, oninput: () => changed(400),
  });
  input.set = (value) => { input.value = value; changed(0); };
  const add = (term) => input.set(input.value.trim() ? `${input.value.trim()} and ${term}` : term);
  const help = usable.length > 0 && h("details", { class: "fields" }, h("summary", {}, "Fields and values"), usable.map((field) =>
    h("div", { class: "chips" }, h("code", {}, field.name), examples(field).map(([label, term]) =>
      button(label, () => add(term), { class: "chip", title: term })))));
  return [input, help];
}

/** For an empty list: each value of the filter that no item has, with those that are spelled like it. */
export async function misses(filter, fields) {
  const asked = [...filter.matchAll(COMPARISON)].flatMap(([, name, values]) => (values.match(TEXT) ?? []).map((written) =>
    ({ name, written, value: written.slice(1, -1).replaceAll(written[0].repeat(2), written[0]) })))
    .filter(({ name }) => fields.some((field) => field.name === name && ["text", "list"].includes(field.type)));
  const found = await Promise.all(asked.slice(0, 5).map(async (one) =>
    ({ ...one, near: (await call(`fields/${one.name}?${new URLSearchParams({ near: one.value.slice(0, 200) })}`)).values })));
  return found.filter(({ value, near }) => !near.includes(value));
}

export function whyEmpty(missed, input, fields) {
  const ranges = fields.filter(({ name, type, values }) =>
    ["number", "date"].includes(type) && values.length && input.value.split(/\W+/).includes(name));
  if (!missed.length) {
    return note("No item that is left matches the filter.", ranges.map((field) => ` ${field.name} runs from ${range(field)}.`));
  }
  return missed.map(({ name, written, value, near }) => row(
    note(`No item that is for sale has ${name} ${written}.`, near[0]?.toLowerCase() === value.toLowerCase() && " Upper and lower case count."),
    near.map((other) => button(`Use ${quoted(other)}`, () => input.set(input.value.replaceAll(written, () => quoted(other)))))));
}
