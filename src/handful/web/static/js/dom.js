// Elements are built here and nowhere parsed from text, so a name can never become markup.

/** An element from "tag.class.class", its properties or attributes, and its children. */
export function h(selector, properties = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(properties)) {
    if (name.startsWith("--")) element.style.setProperty(name, value);
    else if (name.includes("-")) element.setAttribute(name, value);
    else element[name] = value;
  }
  return fill(element, ...children);
}

/** Replace an element's children. Lists are flattened; false and null are left out. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(2).filter((child) => child || child === 0));
  return element;
}

/** As `fill`, unless nothing would change: a click is lost if its target is replaced under it. */
export function update(element, ...children) {
  const fresh = fill(element.cloneNode(), ...children);
  if (!fresh.isEqualNode(element)) fill(element, ...fresh.childNodes);
}

export const kbd = (key) => h("kbd", {}, key);

export const button = (kind, onclick, ...children) =>
  h(kind ? `button.${kind}` : "button", { type: "button", onclick }, ...children);

export const link = (kind, view, ...children) =>
  h(kind ? `a.${kind}` : "a", { href: `#${view}` }, ...children);

/** What a view says when it has nothing else to show. */
export const notice = (title, text, ...more) =>
  h("div.notice", {}, h("h2", {}, title), h("p", {}, text), ...more);

/** Whether a key belongs to a field or a dialog, even one that it has just closed. */
export const isSpokenFor = ({ target, defaultPrevented }) =>
  defaultPrevented || target.matches("input, select") || document.querySelector("dialog[open]");

export const number = (n) => n.toLocaleString("en");
export const count = (n, one, many = `${one}s`) => `${number(n)} ${n === 1 ? one : many}`;
export const percent = (share) => `${Math.round(share * 100)}%`;
export const COMMAND = /Mac|iPad/.test(navigator.userAgent) ? "⌘" : "Ctrl";
