const element = document.getElementById("toast");
let timer;

export function toast(text, kind = "plain") {
  Object.assign(element, { textContent: text, className: kind, hidden: false });
  clearTimeout(timer);
  timer = setTimeout(() => (element.hidden = true), kind === "error" ? 8000 : 2500);
}
