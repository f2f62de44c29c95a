// Rows of boxes, so that values flow downward, to the free ports.

const GAP_ACROSS = 22;
const GAP_DOWN = 30;

// Gives each box an `x` and a `y`, of its centre. Returns the size of the whole.
function layOut(boxes, wires, widthWanted) {
  const above = new Map(boxes.map((box) => [box, []]));
  const atPorts = new Set(wires.filter((ends) => ends.some(isPort)).flatMap((ends) => ends.map((end) => end.box)));
  for (const ends of wires) {
    const [upper, lower] = upstreamness(ends[0], ends[1], atPorts) >= 0 ? ends : [ends[1], ends[0]];
    above.get(lower.box).push(upper.box);
  }
  const rows = [];
  for (const rank of ranked(boxes, above)) {
    const pull = (box) => {
      const placed = above.get(box).filter((each) => each.x !== undefined);
      return placed.reduce((sum, each) => sum + each.x, 0) / (placed.length || 1);
    };
    rank.sort((one, other) => pull(one) - pull(other) || one.key.localeCompare(other.key));
    for (const row of wrapped(rank, widthWanted)) {
      spread(row, pull, widthWanted);
      rows.push(row);
    }
  }
  let height = 0;
  for (const row of rows) {
    const tallest = Math.max(...row.map((box) => box.height));
    for (const box of row) box.y = height + GAP_DOWN / 2 + tallest / 2;
    height += tallest + GAP_DOWN;
  }
  const reach = Math.max(0, ...boxes.map((box) => Math.abs(box.x) + box.width / 2));
  return { width: 2 * (reach + GAP_ACROSS), height };
}

const isPort = (end) => end.box.type === "port";

// Above 0 if the first end is the one that gives. Stages go by their lines, but outputs are declared first.
function upstreamness(one, other, atPorts) {
  const giving = (end) => {
    if (isPort(end)) return -2;
    if (end.isValue && end.box.type === "cell") return 1;
    return end.isPrincipal ? -1 : 0;
  };
  const lines = [one, other].map((end) => (end.box.type === "group" ? placeAt(end.box.place)?.line : null));
  const byLines = atPorts.has(other.box) - atPorts.has(one.box) || lines[1] - lines[0];
  return (DATA.isCompiled && lines.every(Boolean) && byLines) || giving(one) - giving(other);
}

function ranked(boxes, above) {
  const depths = new Map();
  const depthOf = (box) => {
    if (!depths.has(box)) {
      depths.set(box, -1); // a cycle ends here
      depths.set(box, Math.max(-1, ...above.get(box).map(depthOf)) + 1);
    }
    return depths.get(box);
  };
  boxes.forEach(depthOf);
  // A box with nothing above it sinks to just over the first that needs it.
  for (const box of boxes.filter((each) => !above.get(each).length)) {
    const below = boxes.filter((each) => above.get(each).includes(box)).map(depthOf);
    if (below.length) depths.set(box, Math.max(0, Math.min(...below) - 1));
  }
  const ranks = [];
  for (const box of boxes) (ranks[depthOf(box)] ??= []).push(box);
  return ranks.filter(Boolean);
}

function wrapped(rank, width) {
  const rows = [];
  let used = Infinity;
  for (const box of rank) {
    used += box.width + GAP_ACROSS;
    if (used > width) {
      rows.push([]);
      used = box.width + GAP_ACROSS;
    }
    rows.at(-1).push(box);
  }
  return rows;
}

function spread(row, pull, width) {
  const length = row.reduce((sum, box) => sum + box.width + GAP_ACROSS, 0);
  const slack = Math.max(0, (width - length) / 2);
  let left = clamp(row.reduce((sum, box) => sum + pull(box), 0) / row.length, -slack, slack) - length / 2;
  for (const box of row) {
    box.x = left + (box.width + GAP_ACROSS) / 2;
    left += box.width + GAP_ACROSS;
  }
}
