// Each application's time split, energy, and speed-up over the CPU.

const TIME_PARTS = ["setup", "transfer", "compute"];
const TIME_PART_NAMES = ["Set-up", "Transfer", "Compute"];

function totalTime(application) {
  return TIME_PARTS.reduce((sum, part) => sum + (application[part] ?? 0), 0);
}

function timeSplit(application) {
  const width = 130;
  const shares = TIME_PARTS.map((part) => (application[part] ?? 0) / totalTime(application) || 0);
  const label = shares
    .map((share, i) => `${TIME_PART_NAMES[i]} ${(100 * share).toFixed(0)}%`)
    .join(", ");
  let end = 0;
  const bars = shares.map((share, i) => {
    end += share * width;
    return shape("rect", {
      class: `part-${i}`,
      x: end - share * width,
      y: 3,
      width: share * width,
      height: 12,
    });
  });
  return picture(width, 16, label, shape("title", {}, label), bars);
}

function drawApplications({ applications }) {
  if (applications.length === 0) return null;
  const measured = (title, field, suffix = "") =>
    applications.some((one) => one[field] !== null) && {
      title,
      isNumber: true,
      value: (one) => one[field],
      text: (one) => (one[field] === null ? "" : formatNumber(one[field]) + suffix),
    };
  const columns = [
    { title: "Case", value: (one) => `${one.benchmark} ${one.params.replaceAll(",", " ")}` },
    { title: "Device", value: (one) => `${one.model} (${one.backend})` },
    { title: "Time split", value: () => "", content: timeSplit },
    ...TIME_PARTS.map((part, i) => measured(`${TIME_PART_NAMES[i]} (s)`, part)),
    measured("Energy (J)", "energy"),
    measured("Speed-up", "speedup", "×"),
    measured("With transfers", "withTransfers", "×"),
  ];
  const cpus = [...new Set(applications.map((one) => one.cpu).filter(Boolean))];
  return [
    dataTable({ columns: columns.filter(Boolean), rows: applications, pageSize: 30 }),
    legend(
      TIME_PART_NAMES.map((name, i) => [
        shape("rect", { class: `part-${i}`, width: 22, height: 10 }),
        name,
      ]),
    ),
    note(
      cpus.length > 0
        ? `A speed-up compares compute times with the fastest CPU that ran the same case: ${cpus.join(", ")}.`
        : "For speed-ups, run the same cases on a GPU and with --backend cpu, at one --size, and merge the files.",
    ),
  ];
}
