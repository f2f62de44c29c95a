// The list of steps. Only those near the present one are elements, however long the run is.

const STEPS_AROUND = 40;

function stepRow(index, tag, tone, text, isCurrent, go) {
  return html(
    "button",
    { class: "row", "aria-current": isCurrent, click: () => go(index) },
    html("span", { class: "number" }, grouped(index + 1)),
    html("span", { class: `tag ${tone}` }, tag),
    html("bdi", { dir: "ltr", title: text }, text),
  );
}

const TAGS = {
  "EFF-REQ": "call",
  "EFF-DONE": "answer",
  "EFF-FAIL": "failure",
  "EFF-HANG": "hang",
  "EFF-DENY": "denied",
  "EFF-CANCEL": "cancel",
  REMOTE: "send",
  RECV: "receive",
};

function tagOf(rule) {
  const [label, detail] = rule.split("/");
  return label === "STEP" ? detail : (TAGS[label] ?? label.toLowerCase());
}

// `stops` are the positions that stepping visits. The last is the end of the run.
function drawSteps(run, stops, position, go) {
  const place = leading(stops, (stop) => stop < position);
  const near = stops.slice(Math.max(0, place - STEPS_AROUND), place + STEPS_AROUND);
  const indexes = [...new Set([...near, position])].sort((one, other) => one - other);
  const rows = indexes.map((index) => {
    if (index === run.steps.length) return endRow(index, index === position, go);
    const { rule, text } = stepOf(run.steps[index]);
    return stepRow(index, tagOf(rule), toneOf(rule), text, index === position, go);
  });
  rows.forEach((row) => (row.tabIndex = -1)); // the arrow keys reach them
  const pane = byId("steps");
  refill(pane, rows);
  centreOn(pane, pane.querySelector("[aria-current=true]"));
}

function endRow(index, isCurrent, go) {
  const row = stepRow(index, "end", "plain", "The net as it is left", isCurrent, go);
  row.firstChild.textContent = "";
  return row;
}
