// The owner's first view: how far the project has come.

import { download } from "./api.js";
import { button, card, count, counted, h, percent, repeat, show, svg, table } from "./dom.js";
import { groupMap } from "./map.js";

function qualityChart(history) {
  if (!history.length) return h("p", { class: "muted" }, "The estimate comes with the first answers.");
  const last = Math.max(history.at(-1).answers, 1);
  const [x, y] = [(answers) => 44 + (answers / last) * 420, (share) => 210 - share * 200];
  const line = (name, points = history) => points.map((point) => `${x(point.answers)},${y(point[name])}`).join(" ");
  const now = history.at(-1);
  return svg("svg", { viewBox: "0 0 480 240", class: "chart", role: "img", "aria-label": `${percent(now.estimate)} after ${last} answers` },
    [0, 0.25, 0.5, 0.75, 1].map((share) => [
      svg("line", { x1: 44, x2: 464, y1: y(share), y2: y(share) }),
      svg("text", { x: 38, y: y(share) + 4, "text-anchor": "end" }, percent(share))]),
    svg("polygon", { points: `${line("high")} ${line("low", history.toReversed())}` }),
    svg("polyline", { points: line("estimate") }),
    svg("circle", { cx: x(now.answers), cy: y(now.estimate), r: 4 }),
    svg("text", { x: 44, y: 230 }, "0"),
    svg("text", { x: 464, y: 230, "text-anchor": "end" }, `${count(last)} answers`));
}

const figure = (label, value, note) =>
  h("div", { class: "card figure" }, h("span", { class: "muted" }, label), h("strong", {}, value), note && h("span", { class: "muted" }, note));

export function overview(project, signal) {
  const [figures, chart, team, conflicts, importance] = [h("div", { class: "figures" }), h("div"), h("div"), h("div"), h("div")];
  const partial = h("div");
  const map = groupMap();
  repeat(async () => {
    const [status, seen] = await Promise.all([project.get("/status"), project.get("/overview")]);
    const { quality, sweep } = status;
    show(figures,
      figure("Items", count(status.items), status.erasing && `An erasure is not done: ${status.erasing.left}`),
      figure("Backlog", count(status.backlog), status.fault),
      figure("Answers", count(status.answers), status.to_review > 0 && `${count(status.to_review)} to review`),
      figure("Groups", count(status.groups)),
      figure("Stream swept", sweep.answers ? percent(sweep.share) : "–", sweep.answers > 0 && `by the model of ${counted(sweep.answers, "answer")}`),
      figure("Estimated quality", quality ? percent(quality.estimate) : "–", quality && `${percent(quality.low)} to ${percent(quality.high)}`));
    show(partial, status.damaged.length > 0 && [
      h("p", { class: "muted" }, "These segments are damaged, so only the other rows can be exported."),
      table(["File", "Rows"], status.damaged.map(({ file, first, last }) => [file, `${count(first)} to ${count(last)}`])),
      button("Only the whole rows", save("/assignments", "csv", { skip_damaged: true }))]);
    show(chart, qualityChart(seen.history));
    show(team, table(["Labeler", "Answers", "Pace", "Agreement"], Object.entries(status.labelers).map(([name, record]) => [
      name, count(record.answers), record.seconds == null ? "–" : `${record.seconds.toFixed(1)} s`,
      record.checked ? `${percent(1 - record.overruled / record.checked)} of ${record.checked} checked` : "–"])));
    show(conflicts, status.conflicts.length
      ? h("ul", {}, status.conflicts.map(({ items }) => h("li", {}, `About item ${items.join(" and ")}: it will be asked again.`)))
      : h("p", { class: "muted" }, "No answers are in conflict."));
    const telling = Object.entries(status.importance).filter(([, share]) => share >= 0.01).slice(0, 12);
    show(importance, telling.length
      ? table(["Column", "Explains", ""], telling.map(([name, share]) => [name, percent(share), h("meter", { value: share, "aria-hidden": "true" })]))
      : h("p", { class: "muted" }, "The answers do not show that yet."));
    map.update(seen);
  }, 2, signal);

  const save = (path, format, more) => () => download(project.base + path, { format, columns: true, ...more }, `${project.name}${path.replace("/", "-")}.${format}`);
  return h("div", { class: "stack" }, h("h1", { class: "unseen" }, "Overview"), figures,
    h("div", { class: "columns" },
      h("div", { class: "stack" }, card("Map of the working set", map.element), card("Columns that matter", importance)),
      h("div", { class: "stack" },
        card("Estimated quality, with its 90% interval", chart), card("Labelers", team), card("Conflicts", conflicts),
        card("Export", h("div", { class: "row" },
          button("CSV", save("/assignments", "csv")), button("JSON Lines", save("/assignments", "jsonl")),
          button("Parquet", save("/assignments", "parquet")), button("Answers", save("/answers", "csv"))), partial))));
}
