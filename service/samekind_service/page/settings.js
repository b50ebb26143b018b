// Invitations, options and more items.

import { call } from "./api.js";
import { button, card, counted, field, form, h, select, show, table, toast } from "./dom.js";

export const fileField = () => field("File: CSV, TSV, JSON, JSON Lines, Parquet or plain text, up to 32 MB", h("input", { type: "file", name: "file", required: true }));

export async function upload(base, file) {
  if (file.size > 32 * 2 ** 20) throw new Error("The file is over 32 MB. Gzip it, or use samekind ingest.");
  const type = /\.(txt|text|log)([.-]\d+)*(\.gz)?$/i.test(file.name) ? "text/plain" : "";
  const added = await call("POST", `${base}/items`, { query: { unique_ids: true }, body: new Blob([file], { type }) });
  toast(`Added ${counted(added.count, "item")}.`);
}

async function invitations(project) {
  const [list, fresh] = [h("div"), h("div")];

  async function draw() {
    const { invites } = await project.get("/invites");
    const revoke = (id) => async () => {
      await call("DELETE", `${project.base}/invites/${id}`);
      await draw();
    };
    show(list, invites.length > 0 && table(["Role", "Made", "Used by", ""], invites.map(({ id, role, time, names }) =>
      [role, new Date(time * 1000).toLocaleString(), names.join(", "), button("Revoke", revoke(id))])));
  }

  async function invite({ role }) {
    const { code } = await project.post("/invites", { role });
    const link = h("input", { readonly: true, value: new URL(`#invite=${code}`, location).href });
    show(fresh, field("The link, which is shown only now", link));
    link.select();
    await draw();
  }

  await draw();
  return card("Team", h("div", { class: "stack" },
    form(invite, { class: "row filters" }, field("Role", select("role", ["labeler", "producer", "admin"].map((role) => [role, role]))),
      h("button", { class: "primary" }, "Make an invite link")), fresh, list));
}

export async function settings(project) {
  const { options } = await project.get("");
  const share = (name) => h("input", { name, type: "number", min: 0, max: 100, step: "any", value: options[name] ? Number((options[name] * 100).toFixed(4)) : null });

  async function save({ instructions, overlap, budget, target_quality: target, seek, ...costs }) {
    const json = { instructions, overlap: overlap / 100, budget: budget === "" ? null : Number(budget), target_quality: target / 100 || null, seek: seek.trim() || null };
    if (options.ask === "mixed") json.costs = Object.fromEntries(Object.entries(costs).filter(([, cost]) => cost).map(([kind, cost]) => [kind, Number(cost)]));
    await call("PATCH", project.base, { json });
    toast("Saved.");
  }

  return h("div", { class: "columns" }, h("h1", { class: "unseen" }, "Settings"),
    h("div", { class: "stack" }, await invitations(project),
      card("More items", form(({ file }) => upload(project.base, file), { class: "stack" }, fileField(), h("div", {}, h("button", {}, "Upload"))))),
    card("Questions", form(save, { class: "stack" },
      field("Instructions for labelers", h("textarea", { name: "instructions", rows: 6, maxlength: 10000 }, options.instructions)),
      field("Find as many as possible of this group", h("input", { name: "seek", value: options.seek, placeholder: "none: learn all groups alike" })),
      field("Questions that go to a second person (%)", share("overlap")),
      field("Stop after this many answers", h("input", { name: "budget", type: "number", min: 0, value: options.budget })),
      field("Stop at this quality (%)", share("target_quality")),
      options.ask === "mixed" && h("div", { class: "row filters" }, ["pair", "label", "grid", "rule"].map((kind) =>
        field(`Cost of a ${kind}`, h("input", { name: kind, type: "number", min: 0, step: "any", placeholder: "never ask", value: options.costs[kind] })))),
      h("div", {}, h("button", { class: "primary" }, "Save")))));
}
