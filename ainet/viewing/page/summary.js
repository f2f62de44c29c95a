// What an exploration has found.

function drawSummary(summary, play) {
  const link = (run, words) => run !== null && html("button", { click: () => play(run) }, words);
  const finding = (word, lines, action) =>
    html(
      "div",
      { class: "finding" },
      html("span", { class: `tag ${toneOf(word)}` }, word),
      html("div", {}, lines.map((line) => html("p", { dir: "ltr" }, visible(line)))),
      action,
    );
  const panel = (id, title, ...content) => html("section", { id }, html("h2", {}, title), ...content);
  const unsought = () =>
    html("span", { class: "quiet", title: `Runs are sought in ${grouped(summary.statesSearchedForRuns)} states` }, "no run kept");
  const outcomes = summary.outcomes.map(({ status, terms, run }) =>
    finding(status, terms.length ? terms : ["no free port"], link(run, "Step through") || unsought()),
  );
  const properties = summary.properties.map(({ name, verdict, vacuous, run }) => {
    const caveats = vacuous.map((premise) => `but only because ${premise} never occurs`);
    return finding(verdict, [name, ...caveats], link(run, "Step through"));
  });
  const ranges = summary.spend.flatMap(([name, range]) => [html("dt", {}, name), html("dd", {}, visible(range))]);
  const more = summary.hasMoreOutcomes && html("p", { class: "quiet" }, "There are more: `ain explore --json` lists them.");
  const graph = summary.graph && html("img", { src: summary.graph, alt: "The graph of states" });
  const panels = [
    outcomes.length && panel("outcomes", "How a run can end", html("div", { class: "findings" }, outcomes), more),
    ranges.length &&
      panel("range", "What a run spends", html("dl", {}, ranges), link(summary.dearest, "Step through the dearest run")),
    properties.length && panel("properties", "Properties", properties),
    summary.cycle !== null && panel("cycle", "A run may go round a loop for ever", link(summary.cycle, "Step through")),
    graph && panel("graph", "States", html("details", {}, html("summary", {}, "Show the state graph"), graph)),
  ].filter(Boolean);
  refill(byId("summary"), panels);
  byId("summary").hidden = !panels.length;
}
