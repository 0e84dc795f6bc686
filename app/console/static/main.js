// The frame: which view is shown, the key, and the service's status.

import { notify } from "./actions.js";
import { call, hasKey, setKey } from "./api.js";
import { dataView } from "./data.js";
import { card, note, problem, prose, show } from "./dom.js";
import { itemsView } from "./items.js";
import { askForKey, keyForm, takeKeyFromLink } from "./key.js";
import { repeat } from "./loading.js";
import { overviewView } from "./overview.js";
import { placementsView } from "./placements.js";
import { qualityView } from "./quality.js";
import { trainingView } from "./training.js";
import { tryView } from "./try.js";
import { ago } from "./words.js";

const VIEWS = {
  overview: overviewView, try: tryView, placements: placementsView, items: itemsView,
  quality: qualityView, data: dataView, training: trainingView,
};
const WITHOUT_A_MODEL = ["overview", "training"];
const [main, status, lock] = ["main", "#status", "#lock"].map((selector) => document.querySelector(selector));
let model, leaving, isWaiting, outage;

/** The address is #VIEW?PARAMETERS. */
function render() {
  const [, given, parameters] = location.hash.match(/^#?([^?]*)\??(.*)/);
  const name = Object.hasOwn(VIEWS, given) ? given : hasKey() ? "overview" : "try";
  const hadFocus = main.contains(document.activeElement);
  leaving?.abort();
  leaving = new AbortController();
  lock.textContent = hasKey() ? "Lock" : "Unlock";
  lock.hidden = !hasKey() && name !== "try";
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${name}` && "page";
  const isLocked = name !== "try" && !hasKey();
  isWaiting = !isLocked && !model && !WITHOUT_A_MODEL.includes(name);
  if (isLocked) show(main, card("This needs the API key", keyForm()));
  else if (!isWaiting) show(main, VIEWS[name](leaving.signal, new URLSearchParams(parameters), model));
  else if (outage) show(main, problem(outage));
  else if (model === null) show(main, card("No model yet", note(prose("Run `easerve train orders.csv`, and this page will pick it up."))));
  else show(main, note("Loading…"));
  if (hadFocus) main.focus({ preventScroll: true });
}

async function checkHealth() {
  try {
    ({ model } = await call("health", { seconds: 4 }));
    outage = undefined;
    status.className = `status ${model ? "up" : ""}`;
    status.textContent = model ? `${model.sample ? "Sample shop" : "Live"} · trained ${ago(model.trained_at)}` : "No model";
  } catch (error) {
    outage = error;
    status.className = "status down";
    status.textContent = error.message;
  }
  if (isWaiting) render();
}

lock.addEventListener("click", ({ detail }) => detail < 2 && (hasKey() ? setKey(null) : askForKey()));
addEventListener("keyrefused", () => notify("The service does not take this key. Enter the one that it has now.", true));
addEventListener("hashchange", () => takeKeyFromLink().then(() => { render(); scrollTo(0, 0); }));
await takeKeyFromLink();
addEventListener("keychange", render);
render();
repeat(checkHealth, 2000);
