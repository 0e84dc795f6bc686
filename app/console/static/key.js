// Asking for the API key.

import { dialog, notify } from "./actions.js";
import { acceptedKey, setKey } from "./api.js";
import { button, h, note, problem, show } from "./dom.js";

export function keyForm(close) {
  const input = h("input", { type: "password", "aria-label": "API key", required: true, autocomplete: "off" }), errors = h("div");
  const onsubmit = (event) => {
    event.preventDefault();
    acceptedKey(input.value).then((key) => {
      close?.();
      notify();
      setKey(key);
    }, (error) => show(errors, problem(error)));
  };
  return [
    note("It is EASERVE_API_KEY or, if that is not set, the file api_key in the service's home. The service says which when it starts."),
    h("form", { class: "row", onsubmit }, input, h("button", { class: "primary" }, "Unlock"), close && button("Not now", () => close())),
    errors,
  ];
}

export const askForKey = () => dialog("Enter the API key", keyForm);

/** A link can carry the key in its fragment, which is never sent to a server. */
export async function takeKeyFromLink() {
  if (!location.hash.startsWith("#key=")) return;
  const given = new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B")).get("key");
  history.replaceState(null, "", "#overview");
  try {
    setKey(await acceptedKey(given));
  } catch (error) {
    if (error.isOutage) setKey(given); // it is checked once the service answers
    else notify("The key in the link is wrong. The link may have been cut off: copy all of it.", true);
  }
}
