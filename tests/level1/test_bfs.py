"""The levels that bfs dumps agree with SciPy and with published answers."""

import csv

import numpy as np
import pytest
import scipy.sparse
from conftest import DATA, dump, needs_data, shakedown, work_done
from scipy.sparse.csgraph import shortest_path

GRAPHS = DATA / "graphs"
TABLE = GRAPHS / "expected.tsv"
EXPECTED = list(csv.DictReader(TABLE.open(), delimiter="\t")) if TABLE.is_file() else []
on_each_backend = pytest.mark.parametrize("backend", ["cpu", "emu"])


def matrix_of(found):
    n, neighbours = len(found["levels"]), found["neighbours"]
    return scipy.sparse.csr_matrix((np.ones(len(neighbours)), neighbours, found["starts"]), (n, n))


def check_levels_and_rate(found, source=0):
    matrix = matrix_of(found)
    distances = shortest_path(matrix, unweighted=True, indices=source)
    np.testing.assert_array_equal(found["levels"], np.where(np.isinf(distances), -1, distances))
    arcs = matrix[np.isfinite(distances)].nnz
    assert (arcs if (matrix != matrix.T).nnz else arcs // 2) == work_done("rate")


@on_each_backend
@pytest.mark.parametrize("graph", ["rmat", "uniform", "grid"])
def test_generated_graphs_are_simple_and_undirected(backend, graph):
    found = dump("bfs", backend, graph=graph, n=1009, source=3)
    check_levels_and_rate(found, source=3)
    matrix = matrix_of(found)
    assert matrix.shape == (1009, 1009) and matrix.has_canonical_format
    assert (matrix != matrix.T).nnz == 0 and not matrix.diagonal().any()


def test_uniform_degrees_are_close_to_32():
    degrees = np.diff(dump("bfs", "cpu", graph="uniform", n=70001)["starts"])
    assert degrees.mean() == pytest.approx(32, rel=0.002)
    assert degrees.var() == pytest.approx(32, rel=0.05)


def test_rmat_has_the_degrees_of_graph500s_definition():
    scale = 14
    degrees = np.diff(dump("bfs", "cpu", graph="rmat", n=2**scale)["starts"])
    chances = [0.57, 0.19, 0.19, 0.05]
    quadrants = np.random.default_rng(1).choice(4, (16 * 2**scale, scale), p=chances)
    ends = [bits @ 2 ** np.arange(scale) for bits in divmod(quadrants, 2)]
    drawn = scipy.sparse.coo_matrix((ends[0] != ends[1], ends), (2**scale, 2**scale)).tocsr()
    expected = ((drawn + drawn.T) != 0).getnnz(axis=1)
    assert degrees.argmax() == 0
    for statistic in np.mean, np.max, np.count_nonzero:
        assert statistic(degrees) == pytest.approx(statistic(expected), rel=0.04)


@needs_data
@on_each_backend
@pytest.mark.parametrize("expected", EXPECTED, ids=lambda row: row["file"])
def test_public_graphs_agree_with_networkx(backend, expected):
    if backend == "emu" and int(expected["vertices"]) > 10000:
        pytest.skip("too slow on the emulator")
    found = dump("bfs", backend, GRAPHS / expected["file"])
    check_levels_and_rate(found)
    reached = found["levels"][found["levels"] >= 0]
    assert [len(found["levels"]), len(reached), reached.max(), reached.sum()] == [
        int(expected[key]) for key in ("vertices", "reached", "deepest_level", "sum_of_levels")
    ]


def konect_arcs(path):
    return np.loadtxt(path, comments="%", usecols=(0, 1), dtype=int) - 1


def dimacs_arcs(path):
    return np.loadtxt(path, comments=("c", "p"), usecols=(1, 2), dtype=int) - 1


def rodinia_arcs(path):
    n, *numbers = map(int, path.read_text().split())
    return zip(np.repeat(range(n), numbers[1 : 2 * n : 2]), numbers[2 * n + 2 :: 2])


def two_weight_metis_arcs(path):
    rows = [line.split() for line in path.read_text().splitlines() if not line.startswith("%")]
    return [(i, int(j) - 1) for i, row in enumerate(rows[1:]) for j in row[2:]]


@needs_data
@pytest.mark.parametrize(
    "name, vertices, read_arcs",
    [
        ("foodweb-baydry.konect", 128, konect_arcs),
        ("gapbs_4.gr", 14, dimacs_arcs),
        ("graph4096.txt", 4096, rodinia_arcs),
        ("test.mgraph", 766, two_weight_metis_arcs),
    ],
)
def test_the_other_public_graphs_are_read_arc_for_arc(name, vertices, read_arcs):
    found = dump("bfs", "cpu", GRAPHS / name)
    check_levels_and_rate(found)
    assert len(found["levels"]) == vertices
    arcs = {(i, j) for i, j in read_arcs(GRAPHS / name) if i != j}
    assert set(zip(*matrix_of(found).nonzero())) == arcs


def test_an_edge_list_that_does_not_give_its_direction_is_refused(tmp_path):
    (tmp_path / "a.txt").write_text("1 2\n2 3\n")
    message = shakedown("run", "bfs", "--input", "a.txt", code=2).stderr
    assert "a.txt:1: " in message and "# Directed graph" in message
