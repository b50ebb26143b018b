// Find items, label a selection at once, or have people confirm a slice.

import { button, counted, field, form, h, percent, select, show, toast } from "./dom.js";
import { moveItems } from "./groups.js";
import { itemView } from "./items.js";

export async function search(project, signal, query) {
  const [brief, status] = await Promise.all([project.get("/brief"), project.get("/status")]);
  const names = status.group_list.map(({ group }) => group);
  const results = h("div", { class: "stack" });
  let filter = {};
  let found = [];

  const boxes = () => [...results.querySelectorAll("input[type=checkbox]")];

  async function find(cursor = 0) {
    const page = await project.post("/search", { ...filter, cursor });
    found = cursor ? [...found, ...page.items] : page.items;
    const checked = new Set(cursor ? boxes().filter((box) => box.checked).map((box) => box.value) : []);
    show(results,
      h("div", { class: "row" }, h("h2", { class: "grow" }, `${counted(found.length, "item")}${page.cursor == null ? "" : " so far"}`),
        found.length > 0 && [
          button("Select all", () => boxes().forEach((box) => (box.checked = true))),
          button("Move selected", move, { class: "primary" }), button("Send all matches to review", review)]),
      h("div", { class: "tiles found" }, found.map((item) => h("label", { class: "tile" },
        h("input", { type: "checkbox", value: item.id, checked: checked.has(item.id), "aria-label": `Item ${item.id}` }),
        itemView(item, brief.columns, 8),
        h("span", { class: "muted" }, `${item.group} · ${item.source === "answer" ? "answered" : percent(item.confidence)}`)))),
      page.cursor != null && button("More", () => find(page.cursor)));
  }

  async function move() {
    const ids = boxes().filter((box) => box.checked).map((box) => box.value);
    if (!ids.length) return toast("Select some items first.");
    if (await moveItems(project, ids, names, `Move ${counted(ids.length, "item")}`)) await find();
  }

  async function review() {
    const { queued } = await project.post("/reviews", filter);
    toast(`${counted(queued, "item")} will be put to labelers before anything else.`);
  }

  function submit({ below, ...values }) {
    filter = Object.fromEntries(Object.entries({ ...values, below: below && below / 100 }).filter(([, value]) => value !== ""));
    return find();
  }

  const controls = form(submit, { class: "card row filters", role: "search" },
    field("Text", h("input", { name: "text", type: "search" })),
    field("In column", select("column", [["", "Any"], ...Object.keys(brief.columns).map((name) => [name, name])])),
    field("Group", select("group", [["", "Any"], ...[...names, "unassigned"].map((name) => [name, name])])),
    field("Confidence under (%)", h("input", { name: "below", type: "number", min: 0, max: 100 })),
    h("button", { class: "primary" }, "Search"));
  controls.elements.group.value = query.get("group") ?? "";
  await submit(Object.fromEntries(new FormData(controls)));
  return h("div", { class: "stack" }, h("h1", { class: "unseen" }, "Search"), controls,
    query.has("split") && h("p", { class: "muted" }, "To split the group, select some items of the other kind and move them. Items like them will follow."),
    results);
}
