// How each speed is spread over like devices, and every value of any metric.

function metricHistogram(metric, size) {
  const { values, median, unit, noun, suspects, cells } = metric;
  return histogram({
    values,
    ends: [cells.min, cells.max],
    median,
    unit,
    noun,
    outliers: suspects,
    size,
  });
}

function valuesTable(metric, indices, pageSize) {
  const { values, places } = metric;
  const severityOf = (index) => metric.markAt(index)?.severity;
  const columns = [
    {
      title: "Where",
      value: (index) => metric.nameOf(places[index]),
      style: (index) => `whole ${severityOf(index) ?? ""}`,
    },
    metric.crossesNodes && {
      title: "Worst rail",
      isNumber: true,
      value: (index) => (metric.cells.rails[index] < 0 ? NaN : metric.cells.rails[index]),
    },
    {
      title: metric.unit === "1" ? "Value" : metric.unit,
      isNumber: true,
      value: (index) => values[index],
      text: (index) => formatNumber(values[index]) || "failed",
    },
    {
      title: "Against median",
      isNumber: true,
      value: (index) => metric.change(values[index]),
      text: (index) => formatChange(metric.change(values[index])),
    },
  ];
  const rows = highestFirst(indices, (index) => metric.shortfall(values[index]));
  return dataTable({ columns: columns.filter(Boolean), rows, pageSize });
}

/** With a host, the table is of that node alone. */
function showMetric(metric, host) {
  const isWanted = (index) =>
    host === undefined || [metric.places[index].host, metric.places[index].peerHost].includes(host);
  openDialog(
    element("h2", {}, metric.title),
    note(metric.caption()),
    metric.cells.count > 1 && metricHistogram(metric, { width: 840, height: 200 }),
    valuesTable(metric, indicesWhere(metric.values, isWanted), 8),
  );
}

function drawDistributions({ fleet }) {
  const leastCount = 3;
  const metrics = fleet.headlines.filter((metric) => metric.cells.count >= leastCount);
  if (metrics.length === 0) return null;
  // One of each benchmark first, so that a fault in many of its cases does not hide the others.
  const seen = new Set();
  const isFirst = ({ benchmark }) => !seen.has(benchmark) && seen.add(benchmark);
  const ordered = highestFirst(
    highestFirst(metrics, (one) => one.interest),
    (one) => (isFirst(one) ? 1 : 0),
  );
  return gallery(
    ordered.map((metric) => ({
      title: metric.title,
      caption: metric.caption(),
      draw: () => metricHistogram(metric),
      onPick: () => showMetric(metric),
    })),
  );
}
