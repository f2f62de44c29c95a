// Drawing the folded net.

const LINE_HEIGHT = 14;
const LEAST_SCALE = 0.72;

function drawNet(playback, view, toggleGroup) {
  const pane = byId("net");
  const { boxes, wires } = folded(playback, view);
  for (const box of boxes) {
    box.lines = linesOf(box).filter(Boolean);
    box.shown = box.lines.map((line) => shortened(line, box.type === "group" && DATA.isCompiled ? 44 : 26));
    box.width = Math.max(...box.shown.map(widthOf), 20) + 20;
    box.height = box.lines.length * LINE_HEIGHT + 10;
  }
  const size = layOut(boxes, wires, (pane.clientWidth - 2 * GAP_ACROSS) / (boxes.length > 14 ? LEAST_SCALE : 1));
  const width = Math.max(size.width, pane.clientWidth - 4);
  const fit = Math.max(LEAST_SCALE, (pane.clientHeight - 4) / size.height);
  const scale = Math.min(1, fit, (pane.clientWidth - 4) / width);
  const frame = { width: width * scale, height: size.height * scale };
  const shapes = [wires.map((ends) => wireShape(ends, boxes)), boxes.map((box) => boxShape(box, view, toggleGroup))];
  refill(pane, svg("svg", { ...frame, viewBox: `${-width / 2} 0 ${width} ${size.height}` }, ...shapes));
  centreOn(pane, pane.querySelector(".box.firing, .box.error"));
  byId("net-note").textContent = counted(playback.cells.size - 1, "cell");
}

function linesOf(box) {
  if (box.type === "port") return [visible(box.name)];
  if (box.key === "rest") return [counted(box.cells.length, "more cell"), "farther from this step"];
  const [cell] = box.cells;
  const node = DATA.hasNodes && `@ ${textAt(cell.node)}`;
  const call = cell.kind.name === "Pending" && textAt(cell.data).match(/^op: "(.*?)", input: (.*)/);
  if (box.type === "cell" && call) return [`${call[1]} is under way`, call[2], textAt(cell.condition), node];
  if (box.type === "cell") return [titleOf(cell), textAt(cell.data), textAt(cell.condition), node];
  const place = placeAt(box.place);
  const size = counted(box.cells.length, "cell");
  const title = (DATA.isCompiled && place?.text.replace(/\s+/g, " ")) || titleOf(cell);
  return [title, place ? `line ${place.line} · ${size}` : size, node];
}

const titleOf = (cell) => visible(cell.kind.name);

function boxShape(box, view, toggleGroup) {
  const isCall = box.type === "cell" && box.cells[0].kind.name === "Pending";
  const tone = box.isFiring ? "firing" : box.isFaulty ? "error" : isCall ? "open" : "";
  const attributes = { class: `box ${box.type} ${tone}`, transform: `translate(${box.x} ${box.y})` };
  const group = box.cells.length && box.key !== "rest" && groupKey(box.cells[0]);
  if (group && (box.type === "group" || view.opened.has(group))) {
    const keydown = (event) => {
      if (event.key !== "Enter" && event.key !== " ") return;
      event.preventDefault();
      toggleGroup(group);
    };
    Object.assign(attributes, { role: "button", tabindex: 0, "data-key": group, keydown });
    attributes.click = () => toggleGroup(group);
  }
  const { width, height } = box;
  return svg(
    "g",
    attributes,
    svg("title", {}, box.lines.join("\n")),
    svg("rect", { x: -width / 2, y: -height / 2, width, height, rx: box.type === "port" ? height / 2 : 6 }),
    box.shown.map((line, index) =>
      svg("text", { y: -height / 2 + (index + 1) * LINE_HEIGHT + 1.5, class: index ? "detail" : "" }, line),
    ),
  );
}

function wireShape(ends, boxes) {
  const [upper, lower] = ends.toSorted((one, other) => one.box.y - other.box.y);
  const [from, to] = [upper.box, lower.box];
  const toward = (box, other) => box.x + clamp((other.x - box.x) / 4, -box.width / 3, box.width / 3);
  const isLevel = from.y === to.y;
  let start = [toward(from, to), from.y + from.height / 2];
  let stop = [toward(to, from), to.y + (isLevel ? 1 : -1) * (to.height / 2)];
  const middle = isLevel ? start[1] + GAP_DOWN / 2 : (start[1] + stop[1]) / 2;
  let bends = [[start[0], middle], [stop[0], middle]];
  const [left, right] = [Math.min(start[0], stop[0]), Math.max(start[0], stop[0])];
  const inTheWay = boxes.filter(
    (box) => box.y > from.y && box.y < to.y && box.x + box.width / 2 > left && box.x - box.width / 2 < right,
  );
  if (inTheWay.length) {
    const beside = (side) => boxes.filter((box) => [from, to].some((end) => box.y === end.y && side * (box.x - end.x) > 0));
    const side = Math.sign(beside(-1).length - beside(1).length || from.x + to.x) || 1;
    const edge = (box) => box.x + (side * box.width) / 2;
    const clear = side * (Math.max(...[from, to, ...inTheWay].map((box) => side * edge(box))) + 24 + 8 * inTheWay.length);
    [start, stop] = [from, to].map((box) => [edge(box), box.y]);
    bends = [[clear, from.y], [clear, to.y]];
  }
  const isFiring = from.isFiring && to.isFiring;
  const dot = (end, [cx, cy]) => end.isPrincipal && end.box.type === "cell" && svg("circle", { cx, cy, r: 4 });
  const path = svg("path", { d: `M${start} C${bends[0]} ${bends[1]} ${stop}` });
  return svg("g", { class: `wire ${isFiring ? "firing" : ""}` }, path, dot(upper, start), dot(lower, stop));
}
