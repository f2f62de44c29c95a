// The net after any number of steps, from the deltas of deltas.py.

class Playback {
  constructor(deltas) {
    this.deltas = deltas;
    this.cells = new Map();
    this.peers = []; // by cell and port; those of a cell that is gone are kept for the way back
    this.undoings = [];
    this.seek(0);
  }

  seek(position) {
    while (this.undoings.length <= position) this.undoings.push(this.apply(this.deltas[this.undoings.length]));
    while (this.undoings.length > position + 1) this.undo(this.undoings.pop());
  }

  apply([gone, put, wires]) {
    const before = { cells: [], peers: [] };
    for (const id of gone) {
      before.cells.push([id, this.cells.get(id)]);
      this.cells.delete(id);
    }
    for (const [id, kind, data, place, node, condition] of chunks(put, 6)) {
      before.cells.push([id, this.cells.get(id)]);
      this.cells.set(id, { id, kind: DATA.kinds[kind], data, place, node, condition });
      this.peers[id] ??= [];
    }
    for (const [one, port, other, otherPort] of chunks(wires, 4)) {
      before.peers.push([one, port, this.peers[one][port]], [other, otherPort, this.peers[other][otherPort]]);
      this.peers[one][port] = [other, otherPort];
      this.peers[other][otherPort] = [one, port];
    }
    return before;
  }

  undo(before) {
    for (const [id, port, peer] of before.peers) this.peers[id][port] = peer;
    for (const [id, cell] of before.cells) {
      if (cell) this.cells.set(id, cell);
      else this.cells.delete(id);
    }
  }
}
