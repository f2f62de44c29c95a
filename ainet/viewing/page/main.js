// The state of the page, and what the keys and buttons do to it.

const LONG_STRIDE = 20;

class Player {
  constructor(run) {
    this.run = run;
    this.playback = new Playback(run.deltas);
    this.timeline = new Timeline(run, (call) => this.go(call.lastStep ?? call.firstStep ?? this.position, call));
    this.spend = new SpendMeters(run);
    this.opened = new Set();
    this.end = run.steps.length;
    byId("position").max = this.end;
    const paragraph = (kind) => (line) => html("p", { class: kind, dir: "ltr" }, visible(line));
    refill(byId("explanation"), run.explanation.map(paragraph("")), run.notes.map(paragraph("quiet")));
    byId("explanation").className = run.explanation.length ? toneOf(DATA.verdict) : "open";
    drawOutputs(run, (position) => {
      this.go(position);
      byId("player").scrollIntoView();
    });
    this.findStops();
    this.go(this.opening());
  }

  // A fault is shown first: its cells, or else the last step on the way to it.
  opening() {
    if (!this.run.explanation.length || toneOf(DATA.verdict) !== "error") return this.stops[0];
    return this.run.faulty.length ? this.end : (this.stops.at(-2) ?? this.end);
  }

  findStops() {
    const isUnfolded = byId("unfold").checked;
    const isStop = (index) => isUnfolded || !stepOf(this.run.steps[index]).isFolded;
    this.stops = [...[...this.run.steps.keys()].filter(isStop), this.end];
  }

  go(position, chosenCall) {
    this.position = position;
    this.playback.seek(position);
    const step = position < this.end ? stepOf(this.run.steps[position]) : null;
    const faulty = step ? [] : this.run.faulty;
    const view = {
      firing: new Set(step?.cells),
      faulty: new Set(faulty),
      opened: this.opened,
      isUnfolded: byId("unfold").checked,
    };
    drawNet(this.playback, view, (group) => this.toggleGroup(group));
    drawSteps(this.run, this.stops, position, (index) => this.go(index));
    drawSource(step?.place ?? this.playback.cells.get(faulty[0])?.place ?? -1, step ? "firing" : "error");
    this.timeline.show(position, chosenCall);
    this.spend.show(position);
    byId("position").value = position;
    byId("counter").textContent = step
      ? `Step ${grouped(position + 1)} of ${grouped(this.end)}`
      : `After ${counted(this.end, "step")}`;
    byId("now").textContent = step?.text ?? "The end. Step back to see how the run came here.";
  }

  moveAmong(positions, count) {
    const place = leading(positions, (each) => (count > 0 ? each <= this.position : each < this.position));
    if (count > 0 ? place === positions.length : place === 0) return;
    this.go(positions[clamp(place + count - (count > 0), 0, positions.length - 1)]);
  }

  stride(count) {
    this.moveAmong(this.stops, count);
  }

  toCall(count) {
    this.moveAmong(this.timeline.events.map((event) => event.step), count);
  }

  toggleGroup(group) {
    if (!this.opened.delete(group)) this.opened.add(group);
    this.go(this.position);
  }

  closeGroups() {
    this.opened.clear();
    this.go(this.position);
  }

  refold() {
    this.findStops();
    this.go(this.position);
  }

  zoom(factor) {
    this.timeline.magnify(factor);
    this.go(this.position);
  }
}

let player = null;

function play(number) {
  byId("runs").value = number;
  player = new Player(DATA.runs[number]);
  const { title, steps, calls, cost } = player.run;
  const about = [title, counted(steps.length, "step"), counted(calls.length, "call"), cost].filter(Boolean);
  if (!DATA.summary) byId("facts").textContent = about.join(" · ");
}

function toggleTheme() {
  const root = document.documentElement;
  const isDark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = isDark ? "light" : "dark";
}

const KEYS = {
  ArrowRight: (event) => player.stride(event.shiftKey ? LONG_STRIDE : 1),
  ArrowLeft: (event) => player.stride(event.shiftKey ? -LONG_STRIDE : -1),
  Home: () => player.go(player.stops[0]),
  End: () => player.go(player.end),
  n: () => player.toCall(1),
  p: () => player.toCall(-1),
  u: () => byId("unfold").click(),
  f: () => player.closeGroups(),
  "+": () => player.zoom(2),
  "-": () => player.zoom(0.5),
  t: toggleTheme,
};

function bindControls() {
  const buttons = { first: "Home", back: "ArrowLeft", next: "ArrowRight", last: "End", "zoom-in": "+", "zoom-out": "-" };
  for (const [id, key] of Object.entries(buttons)) byId(id).addEventListener("click", KEYS[key]);
  document.addEventListener("keydown", (event) => {
    const isTaken = event.ctrlKey || event.altKey || event.metaKey || event.target === byId("runs");
    if (isTaken || !Object.hasOwn(KEYS, event.key)) return;
    event.preventDefault();
    KEYS[event.key](event);
  });
  byId("position").addEventListener("input", (event) => player.go(Number(event.target.value)));
  byId("unfold").addEventListener("change", () => player.refold());
  byId("runs").addEventListener("change", (event) => play(Number(event.target.value)));
  window.addEventListener("resize", () => player.zoom(1));
}

function start() {
  byId("name").textContent = visible(DATA.name);
  document.title = `${visible(DATA.name)}: ${DATA.verdict}`;
  filled(byId("verdict"), { class: `tag ${toneOf(DATA.verdict)}` }, [DATA.verdict]);
  byId("theme").addEventListener("click", toggleTheme);
  refill(byId("runs"), DATA.runs.map((run, value) => html("option", { value }, shortened(visible(run.title), 50))));
  byId("run-choice").hidden = !DATA.summary || !DATA.runs.length;
  byId("unfold-choice").hidden = !DATA.isCompiled;
  byId("player").hidden = !DATA.runs.length;
  if (DATA.summary) {
    byId("facts").textContent = DATA.summary.facts.join(" · ");
    drawSummary(DATA.summary, (number) => {
      play(number);
      byId("player").scrollIntoView();
    });
  }
  if (!DATA.runs.length) return;
  play(0);
  bindControls();
}

start();
