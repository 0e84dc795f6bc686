// Traffic over the last minute, from the differences between scrapes of /metrics.

import { call } from "./api.js";
import { note, percent, problem, repeat, show, tiles } from "./dom.js";

const SECONDS = 2, KEPT = 30;
const RECOMMENDING = /^easerve_request_seconds_bucket\{.*route="\/(recommend|items\/[^"]*\/similar)"/;

async function scrape() {
  const lines = (await call("metrics")).split("\n").filter((line) => line.startsWith("easerve_"));
  const samples = lines.map((line) => [line.slice(0, line.lastIndexOf(" ")), Number(line.split(" ").at(-1))]);
  return { time: performance.now() / 1000, samples: new Map(samples) };
}

function summary(first, last) {
  const gains = [...last.samples].map(([name, value]) => [name, value - (first.samples.get(name) ?? 0)]);
  const total = (test) => gains.reduce((sum, [name, gain]) => sum + (test(name) ? gain : 0), 0);
  const answers = total((name) => name.startsWith("easerve_answers_total"));
  const within = (bound) => total((name) => RECOMMENDING.test(name) && name.includes(`le="${bound}"`));
  const bounds = gains.flatMap(([name]) => name.match(/le="([\d.]+)"/)?.[1] ?? []).sort((a, b) => a - b);
  const latency = (share) => {
    const bound = bounds.find((le) => within(le) >= share * within("+Inf"));
    return !within("+Inf") ? "–" : bound ? `< ${1000 * bound} ms` : "over 5 s";
  };
  const share = (prefix) => percent(total((name) => name.startsWith(prefix)) / answers);
  return [
    tiles(["Requests a second", (answers / (last.time - first.time || 1)).toFixed(1)],
      ["Median latency", latency(0.5), `99th percentile ${latency(0.99)}`],
      ["Cache hits", share('easerve_answers_total{cache="hit"}')],
      ["Fallback rate", share("easerve_fallback_answers_total"), "lists with a popular item"]),
    note(answers ? "Over the last minute that this page was open." : "No recommendations have been asked for since this page opened."),
  ];
}

export function followTraffic(element, signal) {
  const scrapes = [];
  repeat(async () => {
    try {
      scrapes.push(await scrape());
      scrapes.splice(0, scrapes.length - KEPT);
      show(element, summary(scrapes[0], scrapes.at(-1)));
    } catch (error) {
      show(element, problem(error));
    }
  }, 1000 * SECONDS, signal);
}
