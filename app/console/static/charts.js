// Small SVG charts. A series is {name, kind, values}, where `kind` is the class that colours it.

import { h, svg } from "./dom.js";

const WIDTH = 420, HEIGHT = 230, LEFT = 42, RIGHT = 408, TOP = 10, BOTTOM = 190;

function frame({ title, labels, top, format, series }, marks) {
  const y = (value) => BOTTOM - (BOTTOM - TOP) * (value / top);
  const x = (share) => LEFT + (RIGHT - LEFT) * share;
  const grid = [0, 1, 2, 3, 4].map((step) => (top * step) / 4).map((value) => [
    svg("line", { class: "grid", x1: LEFT, x2: RIGHT, y1: y(value), y2: y(value) }),
    svg("text", { x: LEFT - 6, y: y(value) + 4, "text-anchor": "end" }, format(value)),
  ]);
  const ticks = labels.map(([share, text]) =>
    svg("text", { x: x(share), y: BOTTOM + 16, "text-anchor": share === 1 ? "end" : "middle" }, text));
  return h("figure", {},
    svg("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": title }, grid, ticks, marks(x, y),
      svg("text", { x: x(0.5), y: HEIGHT - 4, "text-anchor": "middle" }, title)),
    h("figcaption", {}, series.map(({ name, kind }) => h("span", { class: `key ${kind}` }, name))));
}

/** A round number that is at least `value`, and divides into four round steps. */
function ceiling(value) {
  const unit = 10 ** Math.floor(Math.log10(value || 1));
  return unit * [1, 2, 4, 6, 8, 10].find((step) => step * unit >= value);
}

const decimal = (value) => String(Number(value.toPrecision(3)));

/** Values are {mean, margin}, drawn as bars with their intervals. */
export function bars(title, groups, series) {
  const top = ceiling(Math.max(...series.flatMap(({ values }) => values.map((v) => v.mean + v.margin))));
  const labels = groups.map((name, place) => [(place + 0.5) / groups.length, name]);
  const slot = 0.75 / groups.length / series.length;
  return frame({ title, labels, top, format: decimal, series }, (x, y) =>
    series.flatMap(({ name, kind, values }, rank) => values.map(({ mean, margin }, place) => {
      const left = (place + 0.125) / groups.length + rank * slot, middle = x(left + slot / 2);
      return [
        svg("rect", { class: kind, x: x(left) + 1, width: x(slot) - x(0) - 2, y: y(mean), height: y(0) - y(mean), rx: 2 },
          svg("title", {}, `${name}: ${mean.toFixed(3)} ± ${margin.toFixed(3)}`)),
        svg("line", { class: "interval", x1: middle, x2: middle, y1: y(mean + margin), y2: y(Math.max(0, mean - margin)) }),
      ];
    })));
}

/** Values are shares, at even steps from 0 to 100%. */
export function curves(title, series) {
  const format = (share) => `${100 * share}%`;
  const labels = [0, 0.25, 0.5, 0.75, 1].map((share) => [share, format(share)]);
  return frame({ title, labels, top: 1, format, series }, (x, y) => series.map(({ kind, values }) =>
    svg("polyline", { class: kind, points: values.map((v, i) => `${x(i / (values.length - 1))},${y(v)}`).join(" ") })));
}

/** Each trial as a dot, under the line of the best so far. */
export function trials(title, scores, describe) {
  const at = (place) => (place + 0.5) / scores.length;
  const labels = [...new Set([0, scores.length >> 1, scores.length - 1])].map((i) => [at(i), String(i + 1)]);
  const series = [{ name: "Best so far", kind: "model" }, { name: "A trial", kind: "ease" }];
  return frame({ title, labels, top: ceiling(Math.max(...scores)), format: decimal, series }, (x, y) => [
    svg("polyline", { class: "model", points: scores.map((_, i) => `${x(at(i))},${y(Math.max(...scores.slice(0, i + 1)))}`).join(" ") }),
    scores.map((score, i) => svg("circle", { class: "ease", cx: x(at(i)), cy: y(score), r: 2.5 }, svg("title", {}, describe(i)))),
  ]);
}

/** One value for each date, as bars that add up. */
export function days(dates, series) {
  const at = (place) => (place + 0.5) / dates.length;
  const labels = [1, dates.length >> 1, dates.length - 2].map((place) => [at(place), dates[place].slice(5)]);
  const below = (rank, place) => series.slice(0, rank).reduce((sum, { values }) => sum + values[place], 0);
  const top = ceiling(Math.max(4, ...series.flatMap(({ values }, rank) => values.map((v, i) => v + below(rank, i)))));
  const format = (value) => value.toLocaleString("en", { notation: "compact" });
  return frame({ title: "Day, in UTC", labels, top, format, series }, (x, y) => series.map(({ name, kind, values }, rank) =>
    values.map((v, i) => svg("rect", { class: kind, x: x(i / dates.length) + 1, width: x(1 / dates.length) - x(0) - 2, y: y(below(rank, i) + v), height: y(0) - y(v) },
      svg("title", {}, `${dates[i]}, ${name}: ${v.toLocaleString("en")}`)))));
}
