// The source around a step's line.

const LINES_AROUND = 40;

function drawSource(placeNumber, tone) {
  const pane = byId("source");
  const place = placeAt(placeNumber);
  const file = place?.file ?? DATA.files[0];
  byId("file").textContent = file ? visible(file.name) + (place ? `:${place.line}` : "") : "";
  const centre = place?.line ?? Number(Object.keys(file?.lines ?? {})[0]);
  const rows = [];
  for (let line = centre - LINES_AROUND; line <= centre + LINES_AROUND; line++) {
    if (file?.lines[line] === undefined) continue;
    const number = html("span", { class: "number" }, String(line));
    const text = html("bdi", { dir: "ltr" }, visible(file.lines[line]));
    rows.push(html("div", { class: line === place?.line ? `line ${tone}` : "line" }, number, text));
  }
  const missing = "The source is gone, has changed, or is all on one line. --program FILE names a copy.";
  refill(pane, rows.length ? rows : html("p", { class: "quiet" }, missing));
  centreOn(pane, pane.querySelector(`.${tone}`));
}
