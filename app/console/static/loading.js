// Keeping a part of the page up to date, through outages too.

import { h, note, problem, show } from "./dom.js";

const RETRY = 2000;

/** Run `step` now and then at intervals, until the signal says that its view has gone. */
export async function repeat(step, milliseconds, signal) {
  while (!signal?.aborted) {
    await step();
    await new Promise((resolve) => setTimeout(resolve, milliseconds));
  }
}

/**
 * An element that shows `draw` of what `ask` gives, and that asks again on `reload()`, after `every`
 * milliseconds, and soon after an outage. An error takes the old content's place.
 */
export function loaded(ask, draw, signal, every) {
  const element = h("div", { class: "stack" }, note("Loading…"));
  let turn = 0, timer, drawn;
  async function load() {
    const mine = ++turn;
    clearTimeout(timer);
    if (signal.aborted) return;
    const content = await ask().catch((error) => error), hasFailed = content instanceof Error;
    if (mine !== turn || signal.aborted) return;
    const state = hasFailed ? content.message : JSON.stringify(content);
    if (state !== drawn) show(element, hasFailed ? problem(content) : draw(content));
    drawn = state;
    element.removeAttribute("aria-busy");
    if (content.isOutage || every) timer = setTimeout(load, content.isOutage ? RETRY : every);
  }
  /** With a pause, for typing: what is shown is dimmed meanwhile, and an answer on its way is dropped. */
  element.reload = (pause) => {
    if (!pause) return load();
    turn += 1;
    clearTimeout(timer);
    element.setAttribute("aria-busy", true);
    timer = setTimeout(load, pause);
  };
  load();
  return element;
}
