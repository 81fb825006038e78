// What the fleet is made of, what differs within it, and the runs.

const INVENTORY_TITLES = {
  host: "Nodes",
  gpu: "GPUs",
  cpu: "CPU ranks",
  nic: "NICs",
  acceptance: "Notes",
  run: "Runs",
};

/** Gives {title, rows, nameOf(row), facts}, where a fact is {name, read(row), holders by value}. */
function readInventory({ name, columns, rows }, texts, fleet) {
  const firstFact = 3;
  const nameOf = ([host, device, part]) => {
    const place =
      host < 0 ? "" : fleet.nameOf({ host, device, peerHost: -1 }, name === "gpu" ? "cuda" : "");
    return `${place} ${texts[part]}`.trim();
  };
  const facts = columns.map((column, index) => {
    const read = (row) => texts[row[firstFact + index]];
    return { name: column, read, holders: groupBy(rows, read) };
  });
  return { name, title: INVENTORY_TITLES[name] ?? name, rows, nameOf, facts };
}

/** Values that few hold, of facts that most agree on. */
function oddOnesOut({ title, rows, nameOf, facts }, fleet) {
  const mostNamed = 6;
  const namesOf = (holders) => {
    const names = [...groupBy(holders, ([host]) => host)].map(([host, own]) =>
      own.length === 1 ? nameOf(own[0]) : `${own.length} on ${fleet.hosts[host]}`,
    );
    return (
      names.slice(0, mostNamed).join(", ") +
      (names.length > mostNamed ? ` and ${names.length - mostNamed} more` : "")
    );
  };
  return facts.flatMap((fact) => {
    const [[usual, most], ...others] = highestFirst(
      [...fact.holders],
      ([, holders]) => holders.length,
    );
    if (2 * most.length <= rows.length) return [];
    return others.map(([value, holders]) => [
      title,
      fact.name,
      value || "none",
      namesOf(holders),
      usual || "none",
    ]);
  });
}

function inventoryTable({ title, rows, nameOf, facts }) {
  const common = facts.filter((fact) => fact.holders.size === 1);
  const columns = facts
    .filter((fact) => fact.holders.size > 1)
    .map((fact) => ({
      title: fact.name,
      value: fact.read,
      style: (row) => (fact.read(row).length < 44 ? "whole" : ""),
    }));
  return [
    element("h3", {}, `${title} (${rows.length})`),
    note(
      rows.length > 1 ? common.length > 0 && "On all: " : `${nameOf(rows[0])}: `,
      common.map((fact, i) => [
        i > 0 && " · ",
        `${fact.name} `,
        element("b", {}, fact.read(rows[0])),
      ]),
    ),
    columns.length > 0 &&
      dataTable({
        columns: [{ title: "Which", value: nameOf, style: () => "whole" }, ...columns],
        rows,
        pageSize: 6,
      }),
  ];
}

function drawInventory({ inventory, fleet }) {
  const order = Object.keys(INVENTORY_TITLES);
  const tables = highestFirst(inventory.tables, (table) => -order.indexOf(table.name)).map(
    (table) => readInventory(table, inventory.texts, fleet),
  );
  const odd = tables
    .filter((table) => table.name !== "run")
    .flatMap((table) => oddOnesOut(table, fleet));
  const columns = ["Among", "Fact", "Value", "On", "Most have"].map((title, i) => ({
    title,
    value: (row) => row[i],
  }));
  return [
    odd.length > 0 && [
      element("h3", {}, "What differs"),
      dataTable({ columns, rows: odd, pageSize: 10 }),
    ],
    tables.map(inventoryTable),
  ];
}
