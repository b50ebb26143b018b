// Elements are built from nodes and never parsed from strings, so users' text stays text.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") for (const entry of Object.entries(value)) element.style.setProperty(...entry);
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  return show(element, children);
}

export const h = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export function show(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false && child !== ""));
  return element;
}

export const count = (number) => number.toLocaleString("en");
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const percent = (share) => `${Math.round(share * 100)}%`;

let toastTimer;
export function toast(message) {
  const element = document.getElementById("toast");
  element.textContent = message;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (element.textContent = ""), 6000);
}

/** A handler that shows its failure to the user. */
export const guarded = (action) => async (event) => {
  event?.preventDefault();
  try {
    await action(event);
  } catch (error) {
    toast(error.message);
  }
};

export const button = (label, action, { key, ...attributes } = {}) =>
  h("button", { type: "button", onclick: guarded(action), "aria-keyshortcuts": key, ...attributes },
    label, key && h("kbd", { "aria-hidden": "true" }, key));

export const field = (label, control) => h("label", { class: "field" }, h("span", {}, label), control);

export const select = (name, choices) =>
  h("select", { name }, choices.map(([value, label]) => h("option", { value }, label)));

export const form = (action, attributes, ...children) =>
  h("form", { ...attributes, onsubmit: guarded((event) => action(Object.fromEntries(new FormData(event.target)))) },
    children);

export const table = (headings, rows) =>
  h("div", { class: "scroll" }, h("table", {},
    h("thead", {}, h("tr", {}, headings.map((heading) => h("th", { scope: "col" }, heading)))),
    h("tbody", {}, rows.map((row) => h("tr", {}, row.map((cell) => h("td", {}, cell)))))));

export const card = (title, ...children) => h("section", { class: "card" }, h("h2", {}, title), children);

/** Resolves to the form's values, or to null if it is cancelled. */
export function dialog(title, confirm, ...fields) {
  return new Promise((resolve) => {
    const finish = (values) => {
      box.close();
      box.remove();
      resolve(values);
    };
    const box = h("dialog", { "aria-label": title, oncancel: () => finish(null) },
      form(finish, { class: "stack" }, h("h2", {}, title), fields,
        h("div", { class: "row" }, h("button", { class: "primary" }, confirm), button("Cancel", () => finish(null)))));
    document.body.append(box);
    box.showModal();
  });
}

/** Runs `work` now, and again `seconds` after each run, until `signal` is aborted. */
export async function repeat(work, seconds, signal) {
  while (!signal.aborted) {
    if (!document.hidden) await work().catch((error) => error.passing || signal.aborted || toast(error.message));
    await new Promise((resolve) => setTimeout(resolve, seconds * 1000));
  }
}
