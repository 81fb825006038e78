// Each speed across the files.

function readTrend({ metric, min, median, max, worst }, fleet) {
  const medians = unpack(median);
  const before = medianOf(medians.slice(0, -1));
  return {
    metric: fleet.metrics[metric],
    band: { name: "range", low: unpack(min), high: unpack(max) },
    medians,
    before,
    change: (medians.at(-1) - before) / Math.abs(before),
    worst,
  };
}

/** Beside the median, those of the worst places that are well below it now. */
function trendChart({ metric, band, medians, worst }, times) {
  const leastShortfall = 0.05;
  const lines = worst
    .map(({ place, values }) => ({ name: metric.nameOf(placeAt(place)), ys: unpack(values) }))
    .filter((line) => metric.shortfall(line.ys.at(-1)) >= leastShortfall)
    .map((line, pen) => ({ ...line, pen }));
  const xs = [...times.keys()];
  const isOneDay = times[0].slice(0, 10) === times.at(-1).slice(0, 10);
  const format = (index) => (isOneDay ? times[index].slice(11, 16) : times[index].slice(5, 10));
  return lineChart({
    xs,
    x: { label: isOneDay ? "time (UTC)" : "month and day (UTC)", ticks: xs, format },
    y: { label: metric.unit, include: [0.95 * metric.median, 1.05 * metric.median] },
    band: metric.cells.count > 1 && band,
    lines: [{ name: "median", pen: "main", ys: medians }, ...lines],
  });
}

function drawTrends({ trends, fleet }) {
  const all = (trends?.metrics ?? [])
    .map((trend) => readTrend(trend, fleet))
    .filter((trend) => Number.isFinite(trend.before));
  if (all.length === 0) return null;
  const headlines = new Set(fleet.headlines);
  const moved = (trend) => Math.abs(trend.change) || 0;
  const charted = highestFirst(
    all.filter(({ metric }) => headlines.has(metric)),
    (trend) => trend.metric.interest + moved(trend),
  );
  const columns = [
    { title: "Metric", value: ({ metric }) => metric.name },
    { title: "Case", value: ({ metric }) => metric.caption() },
    { title: "Median before", isNumber: true, value: (trend) => trend.before },
    { title: "Now", isNumber: true, value: ({ metric }) => metric.median },
    { title: "Unit", value: ({ metric }) => metric.unit },
    {
      title: "Change",
      isNumber: true,
      value: (trend) => trend.change,
      text: (trend) => formatChange(trend.change),
    },
  ];
  const onPick = (trend) =>
    openDialog(
      element("h2", {}, trend.metric.title),
      note(trend.metric.caption()),
      trendChart(trend, trends.times),
    );
  return [
    gallery(
      charted.map((trend) => ({
        title: trend.metric.title,
        caption: trend.metric.caption(),
        draw: () => trendChart(trend, trends.times),
      })),
    ),
    element("h3", {}, "Changes of the fleet's median"),
    dataTable({ columns, rows: highestFirst(all, moved), pageSize: 5, onPick }),
  ];
}
