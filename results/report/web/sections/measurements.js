// Every metric, as a table.

function drawMeasurements({ fleet }) {
  if (fleet.metrics.length === 0) return null;
  const statistic = (title, field) => ({
    title,
    isNumber: true,
    value: (metric) => metric.cells[field],
  });
  const worstChange = (metric) =>
    metric.better === "none" ? NaN : metric.change(metric.worstValue);
  return dataTable({
    columns: [
      { title: "Metric", value: (metric) => metric.name, style: (metric) => metric.severity },
      { title: "Case", value: (metric) => metric.caption() },
      statistic("Count", "count"),
      statistic("Min", "min"),
      statistic("Median", "median"),
      statistic("Max", "max"),
      { title: "Unit", value: (metric) => metric.unit },
      {
        title: "Worst",
        isNumber: true,
        value: worstChange,
        text: (metric) => formatChange(worstChange(metric)),
      },
    ],
    rows: highestFirst(fleet.metrics, (metric) =>
      metric.isSpeed ? 1 + metric.interest : 2 * gravity(metric.severity),
    ),
    onPick: (metric) => showMetric(metric),
  });
}
