// The burn and the sensors over time.

const FIRST_SERIES = ["flops", "temperature", "clock", "power"];

function seriesChart(chart, fleet) {
  const median = unpack(chart.median);
  const span = median.length * chart.step;
  const [seconds, label] = [
    [3600, "hours"],
    [60, "minutes"],
  ].find(([unit]) => span > 3 * unit) ?? [1, "seconds"];
  const lines = chart.lines.map(({ place, values }, pen) => ({
    name: fleet.nameOf(placeAt(place), chart.backend),
    pen,
    ys: unpack(values),
  }));
  const hasAll = lines.length === chart.devices;
  const [least, most] = quantiles(median, [0, 1]);
  return lineChart({
    xs: Array.from(median, (_, bin) => ((bin + 0.5) * chart.step) / seconds),
    x: { label, include: [0], padding: 0 },
    y: { label: chart.unit, include: chart.unit === "1" ? [0, 1] : [0.95 * least, 1.05 * most] },
    band: !hasAll && { name: "5% to 95%", low: unpack(chart.low), high: unpack(chart.high) },
    lines: hasAll ? lines : [{ name: "median", pen: "main", ys: median }, ...lines],
  });
}

function drawSeries({ series, fleet }) {
  if (series.length === 0) return null;
  const rank = ({ name }) =>
    FIRST_SERIES.includes(name) ? FIRST_SERIES.indexOf(name) : FIRST_SERIES.length;
  const ordered = highestFirst(
    series,
    (chart) => (chart.benchmark ? 20 : 0) - (chart.isRetest ? 10 : 0) - rank(chart),
  );
  return gallery(
    ordered.map((chart) => ({
      title: `${chart.name.replaceAll("_", " ")}${chart.isRetest ? ", in a retest" : ""}`,
      caption: [
        chart.benchmark
          ? `${chart.benchmark} ${chart.params.replaceAll(",", " ")}`
          : "through all cases",
        `${chart.devices} × ${chart.model}`,
      ].join(" · "),
      draw: () => seriesChart(chart, fleet),
    })),
  );
}
