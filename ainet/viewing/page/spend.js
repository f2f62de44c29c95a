// Spend against each budget, along the steps.

const CHART = { width: 400, height: 44 };

class SpendMeters {
  constructor(run) {
    this.steps = run.steps.length || 1;
    this.meters = run.meters.map((meter) => this.build(meter));
    refill(byId("spend"), this.meters.map((meter) => meter.element));
    byId("spend-panel").hidden = !this.meters.length;
  }

  build({ title, limit, points }) {
    const top = Math.max(limit?.[0] ?? 0, points.at(-1)[1]) || 1;
    const y = (amount) => (CHART.height - 1 - (amount / top) * (CHART.height - 3)).toFixed(1);
    const stairs = points.map(([step, amount]) => `H${this.x(step + 1)}V${y(amount)}`).join("");
    const cursor = svg("path", { class: "cursor" });
    const reading = html("span", {});
    const chart = svg(
      "svg",
      { viewBox: `0 0 ${CHART.width} ${CHART.height}`, preserveAspectRatio: "none", "aria-hidden": true },
      svg("path", { class: "area", d: `M0 ${y(0)}${stairs}H${CHART.width}V${y(0)}z` }),
      limit && svg("path", { class: "limit", d: `M0 ${y(limit[0])}H${CHART.width}` }),
      cursor,
    );
    const heading = html("p", {}, html("bdi", { class: "quiet" }, visible(title)), reading);
    return { limit, points, cursor, reading, element: html("div", { class: "meter" }, heading, chart) };
  }

  x(position) {
    return ((position / this.steps) * CHART.width).toFixed(1);
  }

  show(position) {
    for (const { limit, points, cursor, reading } of this.meters) {
      const [, amount, text] = points[leading(points, ([step]) => step < position) - 1];
      const share = limit?.[0] ? ` (${Math.round((100 * amount) / limit[0])}%)` : "";
      reading.textContent = limit ? `${text} of ${limit[1]}${share}` : `${text}, no limit`;
      reading.className = limit && amount > limit[0] ? "tag error" : "";
      cursor.setAttribute("d", `M${this.x(position)} 0V${CHART.height}`);
    }
  }
}
