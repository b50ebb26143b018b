// The labeler's view. The next questions are already built when an answer is given.

import { call } from "./api.js";
import { button, count, dialog, field, guarded, h, percent, repeat, select, show, toast } from "./dom.js";
import { groupMap } from "./map.js";
import { enqueue, flush } from "./outbox.js";
import { VIEWS } from "./questions.js";

const AHEAD = 3;
const FEATURES = ["number", "date", "vector", "category", "boolean", "text"];

export async function labeling(project, signal) {
  const labeler = project.me.name;
  const stage = h("section", { class: "card question", "aria-label": "Question" });
  const progress = h("p", { class: "muted progress" });
  const queue = [];
  const history = [];
  let brief = await project.get("/brief");
  let view = null;
  let state = "Getting questions…";
  let fetching = false;
  let mine = 0;
  let because = [];

  const build = (question) => VIEWS[question.kind](question, brief, answer);

  const columns = () => Object.keys(brief.columns).filter((name) => FEATURES.includes(brief.columns[name]));

  function draw() {
    const question = queue[0];
    view = question && build(question);
    stage.dataset.question = question?.id ?? "";
    const title = h("h1", { tabindex: -1 }, view ? view.title : state);
    show(stage, title, view ? view.body : h("p", { class: "muted" }, "This page goes on by itself when there is something to ask."),
      h("div", { class: "row asides" },
        button("Undo", undo, { key: "Z", disabled: !history.length }),
        view && [button("Unsure", () => answer(null), { key: "U" }), button("Skip", skip, { key: "S" }), button("Flag", flag, { key: "F" }),
          columns().length > 1 && button(because.length ? `Because of ${because.join(", ")}` : "Say why", explain, { key: "B" })]));
    (view?.focus || title).focus({ preventScroll: true });
    drawProgress();
  }

  function drawProgress() {
    const { answers, groups, quality, budget, spent } = brief.progress;
    show(progress, `You: ${count(mine)} · Everyone: ${budget == null ? count(answers) : `${count(spent)} of ${count(budget)}`} · Groups: ${groups}`,
      quality && ` · About ${percent(quality.estimate)} grouped correctly`);
  }

  async function refill() {
    if (fetching || queue.length >= AHEAD || signal.aborted) return;
    fetching = true;
    let got = 0;
    try {
      await flush();
      const { questions } = await project.post("/questions", { count: AHEAD - queue.length });
      if (signal.aborted) return release(questions);
      const idle = !queue.length;
      const fresh = questions.filter(({ id }) => !queue.some((held) => held.id === id));
      got = fresh.length;
      queue.push(...fresh);
      fresh.forEach(build); // Starts loading their pictures.
      const now = got ? "Getting questions…" : "Nothing to ask right now";
      const changed = now !== state;
      state = now;
      if (idle && (got || changed)) draw();
    } catch (error) {
      if (!error.passing) toast(error.message);
    } finally {
      fetching = false;
    }
    if (got) refill();
  }

  function advance(method, path, json, undoPath) {
    const question = queue.shift();
    because = [];
    if (undoPath) {
      history.push({ question, undoPath });
      mine += 1;
    }
    draw();
    enqueue(method, project.base + path, { json: { labeler, ...json } });
    refill();
  }

  function answer(value) {
    const path = `/answers/${queue[0].id}`;
    const names = typeof value === "string" ? [value] : queue[0].kind === "rule" ? Object.keys(value ?? {}) : [];
    for (const given of names) {
      if (!brief.groups.some(({ name }) => name.toLowerCase() === given.toLowerCase())) brief.groups.push({ name: given, examples: [] });
    }
    advance("PUT", path, { answer: value, because }, path);
  }

  async function explain() {
    const offered = columns();
    const values = await dialog("Which columns decide it?", "Mark", h("div", { class: "stack scroll reasons" }, offered.map((name, at) =>
      h("label", { class: "row" }, h("input", { type: "checkbox", name: at, checked: because.includes(name) }), name))));
    if (values) because = offered.filter((_, at) => at in values);
    draw();
  }

  function skip() {
    advance("POST", `/questions/${queue[0].id}/release`, { skip: true });
  }

  async function flag() {
    const { id, items } = queue[0];
    const values = await dialog("Flag as junk", "Flag",
      items.length > 1 && field("Which item", select("item", items.map((item, at) => [item, `${at + 1}: item ${item}`]))),
      field("Note", h("input", { name: "note", maxlength: 2000, autofocus: true })));
    if (values) advance("PUT", `/questions/${id}/flag`, { item: items[0], ...values }, `/answers/${id}-flag`);
  }

  function undo() {
    if (!history.length) return;
    const { question, undoPath } = history.pop();
    mine -= 1;
    because = [];
    queue.unshift(question);
    draw();
    enqueue("DELETE", project.base + undoPath, { query: { labeler } });
  }

  function release(questions) {
    for (const { id } of questions.splice(0)) {
      call("POST", `${project.base}/questions/${id}/release`, { json: { labeler }, keepalive: true }).catch(() => {});
    }
  }

  document.addEventListener("keydown", (event) => {
    const { target, key } = event;
    const elsewhere = target.closest("input, select, textarea, dialog") || (key === "Enter" && target.closest("a, summary, button:not(.tile)"));
    if (elsewhere || event.repeat || event.altKey || ((event.ctrlKey || event.metaKey) && key !== "z")) return;
    const keys = { z: undo, ...(view && { u: () => answer(null), s: skip, f: flag, b: explain, ...view.keys }) };
    const action = keys[key.length === 1 ? key.toLowerCase() : key];
    if (action) guarded(action)(event);
  }, { signal });
  addEventListener("pagehide", () => release(queue), { signal });
  signal.addEventListener("abort", () => release(queue));
  repeat(async () => {
    refill();
    brief = await project.get("/brief");
    drawProgress();
  }, 2, signal);

  const map = project.me.role === "admin" && groupMap();
  if (map) repeat(async () => map.update(await project.get("/overview")), 1, signal);
  queueMicrotask(draw);
  return h("div", { class: map ? "with-map" : "narrow" },
    h("div", { class: "stack" },
      brief.instructions && h("details", { class: "card", open: true }, h("summary", {}, "Instructions"), h("p", { class: "text" }, brief.instructions)),
      stage, progress),
    map && h("aside", { class: "card" }, h("h2", {}, "The stream, as the answers sort it"), map.element));
}
