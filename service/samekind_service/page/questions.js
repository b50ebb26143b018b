// One view for each kind of question. Each gives its title, its body, and its keys.

import { button, form, h, show } from "./dom.js";
import { comparison, itemView, itemsOf } from "./items.js";

const fold = (name) => name.trim().toLowerCase();
const GRID_KEYS = "1234567890-";

function pair(question, brief, answer) {
  const [same, different] = [() => answer(true), () => answer(false)];
  return {
    title: "Are these the same kind?",
    body: [
      comparison(itemsOf(question), brief.columns),
      h("div", { class: "verdicts" },
        button("Different", different, { key: "N", class: "big no" }),
        button("Same", same, { key: "Y", class: "big yes" })),
    ],
    keys: { y: same, ArrowRight: same, n: different, ArrowLeft: different },
  };
}

/** Every group's name, likeliest first. */
const namesFor = (question, brief) =>
  [...new Map([...question.suggestions, ...brief.groups.map((g) => g.name)].map((n) => [fold(n), n])).values()];

function label(question, brief, answer) {
  const known = new Map(brief.groups.map((group) => [fold(group.name), group]));
  const names = namesFor(question, brief);
  const list = h("div", { class: "choices" });
  let offered = [];

  function choice({ name, isNew }, at) {
    const group = known.get(fold(name));
    return h("button", { type: "button", class: "choice", onclick: () => answer(name), "aria-keyshortcuts": at + 1 },
      h("kbd", { "aria-hidden": "true" }, search.value ? (at ? "Tab" : "Enter") : at + 1),
      h("span", { class: "name" }, h("strong", {}, isNew ? `New group “${name}”` : name),
        group?.description && h("span", { class: "muted" }, group.description)),
      h("span", { class: "examples", "aria-hidden": "true" }, group?.examples.map((item) => itemView(item, brief.columns, 4))));
  }

  function update() {
    const typed = fold(search.value);
    const matches = names.filter((name) => fold(name).includes(typed));
    matches.sort((a, b) => (fold(b) === typed) - (fold(a) === typed));
    offered = matches.slice(0, 9).map((name) => ({ name }));
    if (typed && !brief.locked && !names.some((name) => fold(name) === typed)) offered.push({ name: search.value.trim(), isNew: true });
    show(list, offered.map(choice), !offered.length &&
      h("p", { class: "muted" }, typed ? "No group has that name, and the list is locked." : "Type a name to start the first group."));
  }

  const search = h("input", {
    type: "search", maxlength: 200, autocomplete: "off", "aria-label": "Group name", "aria-keyshortcuts": "/",
    placeholder: brief.locked ? "Search the groups  ( / )" : "Search, or name a new group  ( / )",
    oninput: update,
    onkeydown: (event) => {
      if (event.key === "Escape") search.blur();
      if (event.key === "Enter" && !event.isComposing && search.value.trim() && offered.length) answer(offered[0].name);
    },
  });
  update();
  const digits = Object.fromEntries([..."123456789"].map((digit, at) => [digit, () => offered[at] && answer(offered[at].name)]));
  return {
    title: "Which group is this in?",
    body: h("div", { class: "labeling" }, itemView(itemsOf(question)[0], brief.columns), h("div", { class: "stack" }, search, list)),
    keys: { ...digits, "/": () => search.focus() },
    focus: !names.length && search,
  };
}

function grid(question, brief, answer) {
  const [anchor, ...others] = itemsOf(question);
  const isOut = (tile) => tile.getAttribute("aria-pressed") === "true";
  const toggle = (at) => tiles[at].setAttribute("aria-pressed", String(!isOut(tiles[at])));
  const tiles = others.map((item, at) =>
    h("button", { type: "button", class: "tile", "aria-pressed": "false", "aria-keyshortcuts": GRID_KEYS[at], onclick: () => toggle(at) },
      h("kbd", { "aria-hidden": "true" }, GRID_KEYS[at]), itemView(item, brief.columns, 16)));
  const done = () => answer(others.filter((_, at) => isOut(tiles[at])).map((item) => item.id));
  const invert = () => tiles.forEach((_, at) => toggle(at));
  return {
    title: "Which of these do not belong with the first?",
    body: [
      h("div", { class: "tiles" }, h("div", { class: "tile anchor" }, h("span", { class: "tag" }, "This one"), itemView(anchor, brief.columns, 16)), tiles),
      h("div", { class: "verdicts" }, button("Invert", invert, { key: "I", class: "big" }), button("Done", done, { key: "Enter", class: "big yes" })),
    ],
    keys: { ...Object.fromEntries(tiles.map((_, at) => [GRID_KEYS[at], () => toggle(at)])), i: invert, Enter: done },
  };
}

function rule(question, brief, answer) {
  const names = namesFor(question, brief).slice(0, 9);
  const all = (name) => () => answer(Object.fromEntries([[name, 1]]));
  const share = (name, label) => h("span", { class: "row" },
    h("input", { name, type: "number", min: 0, max: 100, step: "any", "aria-label": `Percent in ${label}` }), "%");
  const other = h("input", { name: "other", maxlength: 200, list: "all-groups", autocomplete: "off", "aria-label": "Another group",
    placeholder: "Another group  ( / )", onkeydown: (event) => event.key === "Escape" && other.blur() });

  function send(values) {
    const given = names.map((name, at) => [name, values[at]]).filter(([, percent]) => percent !== "");
    const total = () => given.reduce((sum, [, percent]) => sum + Number(percent), 0);
    const typed = values.other.trim();
    if (typed && given.some(([name]) => fold(name) === fold(typed))) throw new Error("That group already has a share.");
    if (typed && brief.locked && !brief.groups.some(({ name }) => fold(name) === fold(typed))) throw new Error("No group has that name, and the list is locked.");
    if (typed) given.push([typed, values.otherShare || Math.max(0, 100 - total())]);
    if (!given.length) throw new Error("Give a share for at least one group.");
    if (total() > 101) throw new Error(`The shares add up to ${total()}%.`);
    answer(Object.fromEntries(given.map(([name, percent]) => [name, percent / 100])));
  }

  return {
    title: "Of the items where all of this holds, what share is in each group?",
    body: [
      h("ul", { class: "conditions" }, question.conditions.map(({ words }) => h("li", {}, words))),
      form(send, { class: "shares" },
        names.map((name, at) => [button(`All ${name}`, all(name), { key: at + 1 }), share(at, name)]),
        other, share("otherShare", "the other group"),
        h("datalist", { id: "all-groups" }, brief.groups.map(({ name }) => h("option", { value: name }))),
        h("button", { class: "big yes" }, "Send the shares")),
      h("h2", {}, "Items that match"),
      comparison(itemsOf(question).slice(0, 3), brief.columns),
    ],
    keys: { ...Object.fromEntries(names.map((name, at) => [at + 1, all(name)])), "/": () => other.focus() },
    focus: !names.length && other,
  };
}

export const VIEWS = { pair, label, grid, rule };
