// From a net of any size to a few boxes: the cells nearest the step, and a box for each source line of the rest.

const MOST_SINGLE_CELLS = 28;
const MOST_GROUPS = 12;
const MOST_PORTS = 12;

// `view` has the `firing` and `faulty` cells, the `opened` groups, and whether all `isUnfolded`.
function folded(playback, view) {
  const boxes = new Map();
  const boxOf = new Map();
  const boxFor = (key, fields) => boxes.get(key) ?? boxes.set(key, { key, cells: [], ...fields }).get(key);
  const isMarked = (cell) => view.firing.has(cell.id) || view.faulty.has(cell.id);
  const order = nearestFirst(playback, [...view.firing, ...view.faulty, INTERFACE]);
  const isWanted = (cell) => view.firing.has(cell.id) || view.opened.has(groupKey(cell));
  let [singles, groups] = [0, 0];
  for (const cell of [...order.filter(isWanted), ...order.filter((each) => !isWanted(each))]) {
    let key = groupKey(cell);
    const role = view.isUnfolded || view.opened.has(key) ? Role.OWN : cell.kind.role;
    if (role >= Role.CONDUIT && !isMarked(cell)) continue;
    let box;
    if (role !== Role.FOLDED && singles++ < MOST_SINGLE_CELLS) {
      box = boxFor(`cell ${cell.id}`, { type: "cell", place: cell.place });
    } else {
      if (!boxes.has(key) && groups++ >= MOST_GROUPS) key = "rest";
      box = boxFor(key, { type: "group", place: key === "rest" ? -1 : cell.place });
    }
    box.cells.push(cell);
    box.isFiring ||= view.firing.has(cell.id);
    box.isFaulty ||= view.faulty.has(cell.id);
    boxOf.set(cell.id, box);
  }
  const ports = playback.cells.get(INTERFACE).kind.ports.map((name, index, all) =>
    index < MOST_PORTS
      ? boxFor(`port ${index}`, { type: "port", name })
      : boxFor("ports", { type: "port", name: `${counted(all.length - MOST_PORTS, "more port")}` }),
  );
  return { boxes: [...boxes.values()], wires: wiresBetween(playback, boxOf, ports) };
}

function groupKey(cell) {
  const what = cell.place < 0 ? `agent ${cell.kind.name}` : `place ${cell.place}`;
  return DATA.hasNodes ? `${what} on ${cell.node}` : what;
}

function nearestFirst(playback, seeds) {
  const reached = new Set(seeds.filter((id) => playback.cells.has(id)));
  for (const id of reached) for (const [peer] of playback.peers[id]) reached.add(peer);
  const apart = [...playback.cells.keys()].filter((id) => !reached.has(id)).sort((one, other) => one - other);
  return [...reached, ...apart].filter((id) => id !== INTERFACE).map((id) => playback.cells.get(id));
}

function wiresBetween(playback, boxOf, ports) {
  const wires = new Map();
  const sources = new Map();
  const endAt = ([id, port]) => {
    const cell = playback.cells.get(id);
    const box = id === INTERFACE ? ports[port] : boxOf.get(id);
    return box && { box, isPrincipal: port < cell.kind.principal, isValue: cell.kind.ports.length === 1 };
  };
  for (const id of [INTERFACE, ...boxOf.keys()]) {
    playback.peers[id].forEach((peer, port) => {
      const ends = [endAt([id, port]), endAt(pastConduits(playback, boxOf, peer, sources))];
      if (!ends[1] || ends[0].box === ends[1].box) return;
      const key = ends.map((end) => end.box.key).sort().join("\n");
      if (!wires.has(key) || ends.every((end) => end.isPrincipal)) wires.set(key, ends);
    });
  }
  return [...wires.values()];
}

// What a copy or a scope that is not drawn takes in. `known` spares walking a long chain twice.
function pastConduits(playback, boxOf, end, known) {
  const passed = new Set();
  const isConduit = (id) => !boxOf.has(id) && playback.cells.get(id).kind.role === Role.CONDUIT;
  while (end[1] > 0 && isConduit(end[0]) && !passed.has(end[0])) {
    passed.add(end[0]);
    end = known.get(end[0]) ?? playback.peers[end[0]][0];
  }
  for (const id of passed) known.set(id, end);
  return end;
}
