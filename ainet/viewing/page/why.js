// Each output, with the calls and decisions that it follows from.

const CAUSES_AT_ONCE = 12;

function drawOutputs(run, go) {
  refill(byId("why"), run.outputs.map((output, index) => outputElement(run, output, index === 0, go)));
  byId("why-panel").hidden = !run.outputs.length;
}

function outputElement(run, { name, value, causes }, isOpen, go) {
  const rows = html("div", {});
  let hidden = causes.length;
  const showEarlier = () => {
    const batch = causes.slice(Math.max(0, hidden - CAUSES_AT_ONCE), hidden);
    hidden -= batch.length;
    rows.prepend(
      ...batch.map(([kind, text, step]) =>
        stepRow(step, textAt(kind), toneOf(stepOf(run.steps[step]).rule), textAt(text), false, go),
      ),
    );
    earlier.hidden = !hidden;
    earlier.textContent = `Show earlier causes (${grouped(hidden)} more)`;
  };
  const earlier = html("button", { click: showEarlier });
  showEarlier();
  const reason = causes.length
    ? `It follows from ${counted(causes.length, "cause")}. Choose one to go to its step.`
    : "It follows from no call and no decision.";
  return html(
    "details",
    isOpen ? { open: "" } : {},
    html("summary", {}, html("b", {}, html("bdi", {}, visible(name))), " = ", html("bdi", { dir: "ltr" }, visible(value))),
    html("p", { class: "quiet" }, value === "?" ? "No value has come to this port." : reason),
    earlier,
    rows,
  );
}
