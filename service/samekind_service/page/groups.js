// The groups, with what an owner can do to them.

import { button, counted, dialog, field, h, percent, select, show, toast } from "./dom.js";
import { itemView } from "./items.js";
import { groupColor } from "./map.js";

/** Asks where items should go. Resolves to whether they were moved. */
export async function moveItems(project, ids, groups, title) {
  const values = await dialog(title, "Move",
    field("To the group (a new name starts one, and empty an unnamed one)", h("input", { name: "group", list: "group-names", maxlength: 200, autocomplete: "off" })),
    h("datalist", { id: "group-names" }, groups.map((group) => h("option", { value: group }))));
  if (!values) return false;
  await project.post("/moves", { ids, group: values.group.trim() || null });
  toast(`Moved ${counted(ids.length, "item")}.`);
  return true;
}

export async function groups(project) {
  const root = h("div", { class: "stack" });

  async function draw() {
    const [seen, brief] = await Promise.all([project.get("/overview", { members: true }), project.get("/brief")]);
    const names = seen.groups.map(({ group }) => group);

    const merge = (group, title, confirm, control) => async () => {
      const values = await dialog(title, confirm, control());
      if (!values) return;
      await project.post("/merges", { group, into: values.into });
      await draw();
    };
    const members = (title, items) => items.length > 0 && h("div", {}, h("h3", {}, title), h("div", { class: "members" },
      items.map((item) => h("button", {
        type: "button", class: "tile", title: `Move item ${item.id}`,
        onclick: async () => (await moveItems(project, [item.id], names, `Move item ${item.id}`).catch((error) => toast(error.message))) && draw(),
      }, itemView(item, brief.columns, 6)))));

    const cards = seen.groups.map(({ group, share, typical, borderline }, index) => [share, h("section", { class: "card group", "aria-label": group },
      h("div", { class: "row" },
        h("span", { class: "swatch", style: { background: groupColor(index) } }), h("h2", {}, group),
        h("span", { class: "muted grow" }, `${percent(share)}, about ${counted(Math.round(share * brief.progress.items), "item")}`),
        button("Name", merge(group, `Name ${group}`, "Save", () => field("Name", h("input", { name: "into", required: true, maxlength: 200 })))),
        names.length > 1 && button("Merge", merge(group, `Merge ${group}`, "Merge",
          () => field("Into", select("into", names.filter((name) => name !== group).map((name) => [name, name]))))),
        h("a", { class: "button", href: project.link("search", { group, split: 1 }) }, "Split")),
      h("div", { class: "columns" }, members("Typical", typical), members("Borderline", borderline)))]);
    show(root, h("h1", { class: "unseen" }, "Groups"), cards.sort(([a], [b]) => b - a).map(([, element]) => element),
      h("p", { class: "muted" }, cards.length ? "Choose an item to move it. Every change is an answer, which the history can revert." : "Groups appear with the first answers."));
  }

  await draw();
  return root;
}
