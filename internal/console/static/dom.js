// Every page is built with these functions, which turn a string into a text node and never into markup.

/** @typedef {Node | string | false | null | undefined} Leaf */
/** @typedef {Leaf | Leaf[]} Child */
/** @typedef {Record<string, string | number | boolean | undefined | ((event: Event) => unknown)>} Attributes */

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes A function listens for the event of its name.
 * @param {Child[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== false && value !== undefined) element.setAttribute(name, value === true ? "" : String(value));
  }
  for (const child of children.flat()) if (child) element.append(child);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} [attributes]
 * @param {Child[]} children
 */
export function el(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/** @param {string} tag @param {Attributes} [attributes] @param {Child[]} children */
export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** Replaces a parent's content, and gives the focus back to the element with the same id. @param {Element} parent @param {Child[]} children */
export function redraw(parent, ...children) {
  const focused = parent.contains(document.activeElement) && document.activeElement?.id;
  parent.replaceChildren();
  fill(parent, {}, children);
  if (focused) refocus(focused);
}

/** @param {string} id */
function refocus(id) {
  const element = document.getElementById(id);
  element?.focus({ preventScroll: true });
  if (element instanceof HTMLInputElement && element.selectionStart !== null) element.selectionStart = element.value.length;
}

/** Like redraw, but leaves alone the children that look the same, so that a click or a selection in them survives. @param {Element} parent @param {Element[]} children */
export function patch(parent, children) {
  if (parent.children.length !== children.length) return redraw(parent, children);
  const focused = parent.contains(document.activeElement) && document.activeElement?.id;
  children.forEach((child, i) => {
    const old = parent.children[i];
    if (!old.isEqualNode(child) && !old.matches(":active")) old.replaceWith(child);
  });
  if (focused) refocus(focused);
}

/** @param {Record<string, string | number | null | undefined>} params Empty ones are left out. */
export function queryOf(params) {
  const query = String(new URLSearchParams(Object.entries(params).flatMap(([name, value]) => (value ? [[name, String(value)]] : []))));
  return query && `?${query}`;
}

/** The address of a page. @param {string} page @param {Parameters<typeof queryOf>[0]} [params] */
export const hash = (page, params = {}) => `#/${page}${queryOf(params)}`;

/** @param {string} label @param {(event: Event) => unknown} click @param {Attributes} [attributes] */
export const button = (label, click, attributes = {}) => el("button", { type: "button", click, ...attributes }, label);
