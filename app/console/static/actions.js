// Buttons that change something: one press at a time, a question first, and the outcome in sight.

import { button, h, prose, row, show } from "./dom.js";

const notice = document.querySelector("#notice");
let fading;

/** At the foot of the window, wherever the page is scrolled to. An error stays until it is closed. */
export function notify(text, isError = false) {
  clearTimeout(fading);
  show(notice, text && h("div", { class: isError ? "bad" : "good", role: isError && "alert" },
    h("span", {}, prose(text)), isError && button("Close", () => notify())));
  if (text && !isError) fading = setTimeout(notify, 4000);
}

/** `content` gets a function that closes it. Resolves to what that is given. */
export function dialog(title, content) {
  return new Promise((resolve) => {
    const close = (answer) => { // at once, since the browser's own event comes a frame later
      element.close();
      element.remove();
      resolve(answer);
    };
    const element = h("dialog", { class: "card", "aria-label": title, onclose: () => close() },
      h("h2", {}, title), content(close));
    document.body.appendChild(element).showModal();
  });
}

export const confirmed = (title, text, label) => dialog(title, (close) => [
  h("p", {}, text), row(button("Not now", () => close(false)), button(label, () => close(true), { class: "primary" }))]);

/** `work` may return a sentence to show. The button is not disabled meanwhile, which would lose the focus. */
export function action(label, work, attributes = {}) {
  const element = button(label, async () => {
    if (element.ariaDisabled === "true") return;
    element.ariaDisabled = true;
    try {
      notify(await work());
    } catch (error) {
      notify(error.message, true);
    }
    element.ariaDisabled = null;
  }, attributes);
  return element;
}
