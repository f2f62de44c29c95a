// Calls along time, in a row for each agent of each node.

const LABEL_WIDTH = 170;
const AXIS_HEIGHT = 20;
const LANE_HEIGHT = 20;
const TALLEST_ROW = 120;
const MOST_ZOOM = 2 ** 16;

class Timeline {
  constructor(run, choose) {
    this.run = run;
    this.choose = choose;
    this.calls = run.calls.map(callOf);
    this.length = run.length || 1;
    this.zoom = 1;
    this.from = 0;
    this.events = this.calls
      .flatMap((call) => [
        { call, step: call.firstStep, time: call.start },
        { call, step: call.lastStep, time: call.stop },
      ])
      .filter((event) => event.step !== null)
      .sort((one, other) => one.step - other.step);
    this.arrangeRows();
    const axis = run.isReal ? "in real time" : "along the steps: no real time passes";
    byId("timeline-note").textContent = `${counted(this.calls.length, "call")}, ${axis}`;
    byId("timeline-panel").hidden = !this.calls.length;
  }

  arrangeRows() {
    const titled = Map.groupBy(this.calls, (call) => (DATA.hasNodes ? `${call.agent} @ ${call.node}` : call.agent));
    this.rows = [...titled].map(([title, calls]) => ({ title, calls }));
    this.rows.sort((one, other) => one.calls[0].node.localeCompare(other.calls[0].node));
    this.height = AXIS_HEIGHT;
    for (const row of this.rows) {
      const lanes = row.calls.reduce((most, call) => Math.max(most, call.lane + 1), 1);
      const laneHeight = Math.min(LANE_HEIGHT, TALLEST_ROW / lanes);
      for (const call of row.calls) {
        call.top = this.height + 3 + call.lane * laneHeight;
        call.height = Math.max(1, laneHeight - 2);
      }
      row.top = this.height;
      this.height += lanes * laneHeight + 4;
    }
  }

  magnify(factor) {
    this.zoom = clamp(this.zoom * factor, 1, MOST_ZOOM);
    this.picture = null;
  }

  // `chosen` is a call that was clicked; without one, the latest to start or end is described.
  show(position, chosen) {
    const latest = this.events[leading(this.events, (event) => event.step <= position) - 1];
    const isOver = position === this.run.steps.length;
    const time = !this.run.isReal ? position : isOver ? this.length : (latest?.time ?? 0);
    const span = this.length / this.zoom;
    if (!this.picture || time < this.from || time > this.from + span) {
      this.from = clamp(time - span / 2, 0, this.length - span);
      this.draw();
    }
    const call = chosen ?? latest?.call;
    this.cursor.setAttribute("d", `M${this.x(time)} ${AXIS_HEIGHT - 4}V${this.height}`);
    this.outline.setAttribute("d", call ? this.bar(call) : "");
    this.describe(call);
  }

  x(time) {
    const share = ((time - this.from) * this.zoom) / this.length;
    return LABEL_WIDTH + clamp(share, 0, 1) * (this.width - LABEL_WIDTH - 8);
  }

  extent(call) {
    const [left, stop] = [this.x(call.start), call.stop ?? this.length];
    const isInView = stop >= this.from && call.start <= this.from + this.length / this.zoom;
    return { left, width: isInView ? Math.max(3, this.x(stop) - left - 1) : 0 };
  }

  bar(call) {
    const { left, width } = this.extent(call);
    return width ? `M${left.toFixed(1)} ${call.top.toFixed(1)}h${width.toFixed(1)}v${call.height}h-${width.toFixed(1)}z` : "";
  }

  draw() {
    this.width = Math.max(byId("timeline").clientWidth, 2 * LABEL_WIDTH);
    this.cursor = svg("path", { class: "cursor" });
    this.outline = svg("path", { class: "outline" });
    const byTone = Map.groupBy(this.calls, (call) => toneOf(call.end));
    const bars = ["ok", "cancelled", "open", "error"].map((tone) =>
      svg("path", { class: `bars ${tone}`, d: (byTone.get(tone) ?? []).map((call) => this.bar(call)).join("") }),
    );
    const rows = this.rows.flatMap((row) => [
      svg("path", { class: "grid", d: `M0 ${row.top}H${this.width}` }),
      svg("text", { x: 0, y: row.top + 16 }, shortened(row.title, 23), svg("title", {}, row.title)),
    ]);
    const attributes = { width: this.width, height: this.height, click: (event) => this.click(event) };
    this.picture = svg("svg", attributes, this.ticks(), rows, bars, this.labels(), this.outline, this.cursor);
    refill(byId("timeline"), this.picture);
  }

  labels() {
    const roomy = this.calls.filter((call) => call.height > 12 && this.extent(call).width > 30);
    return roomy.map((call) => {
      const { left, width } = this.extent(call);
      const label = shortened(call.cost ? `${call.op} ${call.cost}` : call.op, (width - 14) / COLUMN_WIDTH);
      return svg("text", { x: left + 4, y: call.top + 13 }, label);
    });
  }

  ticks() {
    const span = this.length / this.zoom;
    const power = 10 ** Math.floor(Math.log10(span / 8));
    const round = [1, 2, 5, 10].map((each) => each * power).find((each) => span / each <= 8);
    const gap = this.run.isReal ? round : Math.max(1, round);
    const ticks = [];
    for (let count = Math.ceil(this.from / gap); count * gap < this.from + span * 0.95; count++) {
      const time = Number((count * gap).toPrecision(12));
      ticks.push(
        svg("path", { class: "grid", d: `M${this.x(time)} 4V${this.height}` }),
        svg("text", { class: "detail", x: this.x(time) + 4, y: 13 }, this.run.isReal ? `${time} s` : grouped(time)),
      );
    }
    return ticks;
  }

  click(event) {
    const frame = this.picture.getBoundingClientRect();
    const [x, y] = [event.clientX - frame.left, event.clientY - frame.top];
    const hit = this.calls.findLast((call) => {
      const { left, width } = this.extent(call);
      return width && x >= left - 2 && x <= left + width + 2 && y >= call.top - 1 && y <= call.top + call.height + 1;
    });
    if (hit) this.choose(hit);
  }

  describe(call) {
    const took = call && this.run.isReal && call.stop !== null && `${(call.stop - call.start).toFixed(3)} s`;
    const facts = call && {
      Call: [`${call.op} by ${call.agent} on ${call.node}`, call.end, call.cost, took].filter(Boolean).join(" · "),
      Input: call.input,
      [call.end === "ok" ? "Answer" : "Reason"]: call.value,
    };
    const known = Object.entries(facts ?? {}).filter(([, text]) => text);
    refill(byId("call"), known.flatMap(([name, text]) => [html("dt", {}, name), html("dd", {}, text)]));
  }
}
