// The answer log, newest first.

import { button, counted, dialog, field, h, select, show, table, toast } from "./dom.js";

export async function history(project) {
  const people = Object.keys((await project.get("/status")).labelers);
  const who = select("labeler", [["", "Everyone"], ...people.map((name) => [name, name])]);
  const list = h("div", { class: "stack" });
  let limit = 100;

  async function revert(what) {
    const { reverted } = await project.post("/reverts", what);
    toast(`Reverted ${counted(reverted, "answer")}.`);
    await draw();
  }

  async function revertAll() {
    if (await dialog(`Revert every answer by ${who.value}?`, "Revert")) await revert({ of: who.value });
  }

  async function draw() {
    const { answers, total } = await project.get("/history", { of: who.value, limit });
    show(list,
      who.value && h("div", {}, button(`Revert all by ${who.value}`, revertAll, { class: "no" })),
      table(["When", "Labeler", "Question", "Items", "Answer", "Status", ""], answers.map((row) => [
        h("time", {}, new Date(row.time).toLocaleString()), row.labeler, row.kind, row.items.map((id) => id ?? "(deleted)").join(", "),
        row.answer ?? "unsure", row.status, row.status === "counted" && button("Revert", () => revert({ question: row.question }))])),
      total > limit && button("More", () => ((limit *= 2), draw())));
  }

  who.addEventListener("change", () => draw().catch((error) => toast(error.message)));
  await draw();
  return h("section", { class: "card stack" }, h("h1", { class: "unseen" }, "History"), h("div", { class: "row" }, field("Labeler", who)), list);
}
