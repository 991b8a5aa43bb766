// Dialogs are the browser's own, which hold the focus, close on Escape, and give the focus back.

import { button, el, redraw } from "./dom.js";
import { field, note } from "./parts.js";
import { messageOf } from "./words.js";

/** @import { Child } from "./dom.js" */

let opened = 0;

/** @param {string} title @param {Child} content @param {string} [kind] */
export function openDialog(title, content, kind) {
  const id = `dialog-${++opened}`;
  const opener = document.activeElement?.id;
  const dialog = el("dialog", { class: kind, "aria-labelledby": id }, el("h2", { id }, title), content);
  /** @type {Promise<void>} */
  const closed = new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      // The page may have drawn the opener anew meanwhile.
      if (opener && document.activeElement === document.body) document.getElementById(opener)?.focus();
      resolve();
    });
  });
  document.body.append(dialog);
  dialog.showModal();
  return { dialog, closed };
}

/**
 * @typedef {object} Question
 * @property {string} title
 * @property {Child} content
 * @property {string} confirm The label of the button that acts.
 * @property {boolean} [danger]
 * @property {"optional" | "required"} [reason] Whether to ask why, for the audit trail.
 * @property {string} [kind]
 * @property {(reason: string, progress: (shown: Child) => void) => Promise<Child>} run What it returns is shown in place of the question.
 */

/** Resolves when the dialog closes, to whether anything was tried. @param {Question} question */
export async function ask(question) {
  let tried = false;
  let busy = false;
  const reason = el("input", { id: "reason", maxlength: 250, autocomplete: "off", required: question.reason === "required" });
  const feedback = el("div", { "aria-live": "polite" });
  const confirm = el("button", { id: "confirm", class: question.danger ? "danger" : "primary" }, question.confirm);
  const cancel = button("Cancel", () => busy || dialog.close(), { id: "cancel" });
  const setBusy = (/** @type {boolean} */ now) => {
    busy = now;
    // Disabling the button would drop the focus.
    for (const control of [confirm, cancel]) control.setAttribute("aria-disabled", String(now));
  };
  const submit = async (/** @type {Event} */ event) => {
    event.preventDefault();
    if (busy) return;
    setBusy((tried = true));
    redraw(feedback, el("p", { class: "quiet" }, "Working…"));
    try {
      finish(await question.run(reason.value.trim(), (shown) => redraw(feedback, shown)));
    } catch (error) {
      redraw(feedback, note("bad", messageOf(error)));
      feedback.scrollIntoView({ block: "nearest" });
    }
    setBusy(false);
  };
  const finish = (/** @type {Child} */ result) => {
    if (!result) return dialog.close();
    const close = button("Close", () => dialog.close(), { id: "close", class: "primary" });
    form.replaceWith(el("div", { class: "stack" }, el("div", { id: "result", class: "stack", role: "status" }, result), el("footer", {}, close)));
    close.focus();
  };
  const why = question.reason && field(`Why? It goes into the audit trail${question.reason === "optional" ? " (optional)" : ""}`, reason);
  const form = el("form", { class: "stack", submit }, question.content, why, feedback, el("footer", {}, cancel, confirm));
  const { dialog, closed } = openDialog(question.title, form, question.kind);
  dialog.addEventListener("cancel", (event) => busy && event.preventDefault());
  await closed;
  return tried;
}

/** @param {string} title @param {unknown} error */
export function tell(title, error) {
  const close = button("Close", () => dialog.close(), { id: "close" });
  const { dialog, closed } = openDialog(title, el("div", { class: "stack" }, note("bad", messageOf(error)), el("footer", {}, close)));
  return closed;
}

/** Ignores clicks until the work of the last one is done. @param {() => Promise<unknown>} work */
export function oneAtATime(work) {
  let busy = false;
  return async () => {
    if (busy) return;
    busy = true;
    try {
      await work();
    } catch (error) {
      if (!(error instanceof DOMException && error.name === "AbortError")) await tell("That did not work", error);
    }
    busy = false;
  };
}
