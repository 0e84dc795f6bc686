// The frame: which view is shown, the key, and the live model's status.

import { call, hasKey, setKey } from "./api.js";
import { card, h, note, problem, repeat, show } from "./dom.js";
import { modelView } from "./model.js";
import { operateView } from "./operate.js";
import { resultsView } from "./results.js";
import { tryView } from "./try.js";

const VIEWS = { try: tryView, results: resultsView, model: modelView, operate: operateView };
const main = document.querySelector("main");
const status = document.querySelector("#status");
const lock = document.querySelector("#lock");
let model, leaving;

const viewName = () => (Object.hasOwn(VIEWS, location.hash.slice(1)) ? location.hash.slice(1) : "try");

function keyForm() {
  const input = h("input", { type: "password", "aria-label": "API key", required: true, autocomplete: "off" });
  const errors = h("div");
  const onsubmit = (event) => {
    event.preventDefault();
    const key = input.value.trim();
    call("search?limit=1", { key }).then(() => setKey(key), (error) =>
      error.message.includes("No model") ? setKey(key) : show(errors, problem(error)));
  };
  return card("This needs the API key",
    note("It is EASERVE_API_KEY or, if that is not set, the file api_key in the service's home."),
    h("form", { class: "row", onsubmit }, input, h("button", { class: "primary" }, "Unlock")), errors);
}

function render() {
  // A link can carry the key in its fragment, which is never sent to a server.
  const key = new URLSearchParams(location.hash.slice(1)).get("key");
  if (key) {
    history.replaceState(null, "", "#try");
    return setKey(key);
  }
  const name = viewName();
  leaving?.abort();
  leaving = new AbortController();
  lock.hidden = !hasKey();
  for (const link of document.querySelectorAll("nav a")) {
    link.setAttribute("aria-current", link.hash === `#${name}` ? "page" : "false");
  }
  if (name !== "try" && !hasKey()) show(main, keyForm());
  else if (model || name === "operate") show(main, VIEWS[name](model, leaving.signal));
  else if (model === null) {
    show(main, card("No model yet", note("Run easerve train orders.csv, and this page will pick it up.")));
  } else show(main, note("Loading…"));
}

async function checkHealth() {
  try {
    const before = model;
    ({ model } = await call("health"));
    status.className = `status ${model ? "up" : ""}`;
    status.textContent = model ? `${model.sample ? "Sample shop" : "Live"} · ${model.version}` : "No model";
    const isNew = before === undefined || before?.version !== model?.version;
    if (isNew && viewName() !== "operate") render();
  } catch (error) {
    status.className = "status down";
    status.textContent = error.message;
  }
}

lock.addEventListener("click", () => setKey(null));
addEventListener("hashchange", render);
addEventListener("keychange", render);
render();
repeat(checkHealth, 2000);
