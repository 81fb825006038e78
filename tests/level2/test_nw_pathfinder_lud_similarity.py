"""Four applications and their readers, against plain recurrences, NumPy and SciPy."""

import gzip
from pathlib import Path

import h5py
import numpy as np
import pytest
import scipy.linalg
import scipy.sparse
from conftest import DATA, needs_data, rows, shakedown, work_done
from scipy.spatial.distance import pdist

on_both = pytest.mark.parametrize("backend", ["cpu", "emu"])


def run(benchmark, backend, *inputs, **settings):
    """The dump of a single pass, which was verified. It may be called again."""
    options = [f"--set={key}={value}" for key, value in settings.items()]
    options += [f"--input={path}" for path in inputs]
    options += ["--size=tiny", "--passes=1", "--dump=d.h5", "-or.h5", "--force"]
    shakedown("run", benchmark, "--backend", backend, *options)
    with h5py.File("d.h5") as file:
        return {name: file[name][:] for name in file}


def saved(name, text):
    Path(name).write_bytes(text.encode())
    return name


def refusal(benchmark, *inputs):
    arguments = [f"--input={path}" for path in inputs]
    return shakedown("run", benchmark, "--backend=cpu", "--dry-run", *arguments, code=2).stderr


def as_text(table, separator=" "):
    return "".join(separator.join(map(str, row)) + "\n" for row in np.asarray(table).tolist())


def check_alignment(arrays, gap=10):
    first, second, scores = (arrays[key].tolist() for key in ["first", "second", "substitution"])
    table = [[-gap * j for j in range(len(second) + 1)]]
    for letter in first:
        above, row = table[-1], [table[-1][0] - gap]
        for j, other in enumerate(second):
            row.append(max(above[j] + scores[letter][other], above[j + 1] - gap, row[j] - gap))
        table.append(row)
    assert arrays["score"].tolist() == [table[-1][-1]]
    assert arrays["checkpoints"].tolist() == [row[1:] for row in table[128:-1:128] + table[-1:]]
    partners = [-1] * len(first)
    i, j = len(first), len(second)
    while i > 0 and j > 0:
        if table[i][j] == table[i - 1][j - 1] + scores[first[i - 1]][second[j - 1]]:
            i, j = i - 1, j - 1
            partners[i] = j
        elif table[i][j] == table[i - 1][j] - gap:
            i -= 1
        else:
            j -= 1
    assert arrays["alignment"].tolist() == partners


@pytest.mark.parametrize("backend, n", [("cpu", 601), ("emu", 301)])
def test_nw_follows_the_plain_recurrence(backend, n):
    check_alignment(run("nw", backend, n=n))
    assert work_done("rate") == n * n


@pytest.mark.parametrize(
    "backend, lengths, gap",
    [("cpu", (3, 600), 999), ("emu", (385, 2), 1), ("cpu", (140, 530), 0), ("emu", (140, 300), 0)],
)
def test_nw_takes_unequal_lengths_many_ties_and_a_users_matrix(backend, lengths, gap):
    random = np.random.default_rng(1)
    fasta = "".join(f">{n}\n{''.join(random.choice(list('ACg'), n))}\n" for n in lengths)
    matrix = "# not symmetric\n A C G\nG -1 0 3\nA 1 -1000 0\nC -2 1 -1\n"
    arrays = run("nw", backend, saved("m", matrix), saved("two.fa", fasta), gap=gap)
    assert arrays["substitution"].tolist() == [[1, -1000, 0], [-2, 1, -1], [-1, 0, 3]]
    check_alignment(arrays, gap)


def test_nw_reads_fasta_as_people_save_it():
    Path("a.gz").write_bytes(gzip.compress("\ufeffTitle\r\n>a\r\n\r\n1 ar-N\r\n;x\r\nU*".encode()))
    arrays = run("nw", "cpu", "a.gz", saved("b", ">b\nDC\n>c\nQ\n"))
    assert arrays["first"].tolist() == [0, 1, 2, 22, 23] and arrays["second"].tolist() == [3, 4]


@needs_data
def test_nw_aligns_real_proteins_and_its_blosum62_is_ncbis():
    folder = DATA / "sequences"
    built_in = run("nw", "cpu", folder / "rose.pro", folder / "loveliesbleeding.pro")
    check_alignment(built_in)
    from_file = run("nw", "emu", folder / "protein_lib.fa", folder / "BLOSUM62")
    check_alignment(from_file)
    assert np.array_equal(built_in["substitution"], from_file["substitution"])
    twins = run("nw", "cpu", folder / "aster.pro", folder / "aster_pearson.pro")
    assert twins["alignment"].tolist() == list(range(107))


@pytest.mark.parametrize(
    "first, second, message",
    [
        ("ARND\n", ">b\nA\n", "a:1: found neither"),
        (">a\n>b\nA\n", ">b\nA\n", "a:1: this record has no sequence"),
        (">a\nA?\n", ">b\nA\n", "a:2: '?' is not a letter"),
        (">a\n" + "A" * (2**18 + 1), ">b\nA\n", "a:2: the sequence passes the limit"),
        (">a\nA\n", "A C\nA 1 0\nC 0 1\n", "a:2: there is only one sequence"),
        (">a\nA\n>b\nT\n", "A C\nA 1 0\nC 0 1\n", "a:4: the matrix has neither T nor X"),
        (">a\nA\n", "A C\nA 1 0\n", "b:2: the matrix has no rows for C"),
        (">a\nA\n", "A C\nA 1 0 2\n", "b:2: this row has 3 scores"),
        (">a\nA\n", "A C\nA 1 0.5\n", "b:2: '0.5' is not a whole number"),
    ],
    ids=lambda text: text[:20],
)
def test_nw_names_the_fault_in_a_file(first, second, message):
    assert message in refusal("nw", saved("a", first), saved("b", second))


def cheapest_paths(wall):
    costs = wall[0].astype(int)
    for row in wall[1:]:
        padded = np.pad(costs, 1, constant_values=2**62)
        costs = row + np.minimum(np.minimum(padded[:-2], padded[2:]), costs)
    return costs


@pytest.mark.parametrize("backend, n", [("cpu", 1001), ("emu", 912)])
def test_pathfinder_agrees_with_numpy(backend, n):
    arrays = run("pathfinder", backend, n=n, rows=131, heaviest=9)
    assert arrays["wall"].shape == (131, n) and arrays["wall"].max() == 9
    assert np.array_equal(arrays["costs"], cheapest_paths(arrays["wall"]))
    assert work_done("rate") == n * 131


@on_both
def test_pathfinder_follows_paths_that_cross_a_whole_halo(backend):
    i, j = np.indices((130, 900))
    wall = np.where(((j - i) % 131 == 0) | ((j + i) % 137 == 0), -j, 10**6)
    costs = run("pathfinder", backend, saved("wall", as_text(wall)))["costs"]
    assert np.array_equal(costs, cheapest_paths(wall))


@pytest.mark.parametrize(
    "text, wall",
    [
        ("1 5\n2 6\n3 7\n", [[1, 5], [2, 6], [3, 7]]),
        (",0,1\r\n0,4,300\r\n1,6,7\r\n", [[4, 300], [6, 7]]),
    ],
)
def test_pathfinder_tells_ids_from_weights(text, wall):
    assert run("pathfinder", "cpu", saved("wall", text))["wall"].tolist() == wall
    assert ("taken for ids" in rows("r.h5")[0]["message"]) == text.startswith(",")


def split_factors(factors):
    factors = factors.astype(float)
    return np.tril(factors, -1) + np.eye(len(factors)), np.triu(factors)


def check_against_scipy(arrays, tolerance):
    factors, swaps = scipy.linalg.lu_factor(arrays["matrix"].astype(float))
    assert swaps.tolist() == list(range(len(swaps)))
    np.testing.assert_allclose(arrays["factors"], factors, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("backend, n", [("cpu", 611), ("emu", 260)])
def test_lud_finds_scipys_factors_exactly(backend, n):
    check_against_scipy(run("lud", backend, n=n), 0)
    assert work_done("flops") == sum(k + 2 * k * k for k in range(n))


@pytest.mark.parametrize("backend, n", [("cpu", 203), ("emu", 133)])
def test_lud_agrees_with_scipy_where_it_must_round(backend, n):
    matrix = np.random.default_rng(2).uniform(-1, 1, (n, n)) + 20 * np.eye(n)
    check_against_scipy(run("lud", backend, saved("m.csv", as_text(matrix, ","))), 1e-5)


@pytest.mark.parametrize("text", ["2\n1\n2\n3\n6\n", "2\n1 2 3 6", "A\r\n;0;1\r\n0;1;2\r\n1;3;6"])
def test_lud_reads_each_layout_and_allows_a_last_pivot_of_zero(text):
    assert run("lud", "cpu", saved("m", text))["factors"].tolist() == [[1, 2], [3, 0]]


@needs_data
def test_lud_factorises_rodinias_file():
    path = DATA / "grids/lud_64.dat"
    lower, upper = split_factors(run("lud", "cpu", path)["factors"])
    error = abs(lower @ upper - np.loadtxt(path, skiprows=1))
    assert (error <= 64 * 2**-24 * abs(lower) @ abs(upper)).all()


@on_both
def test_lud_does_not_blame_the_device_for_a_pivot_that_vanishes_in_fp32(backend):
    path = saved("m", "1 1 2\n1 1.000000001 3\n4 5 7\n")
    shakedown("run", "lud", "--backend", backend, "--size=tiny", "--input", path, "-or.h5", code=3)
    assert rows("r.h5")[0]["status"] == "skipped" and "row 2" in rows("r.h5")[0]["message"]


def counts_of(arrays):
    return scipy.sparse.csr_matrix(tuple(arrays[key] for key in ["counts", "terms", "starts"]))


def check_cosines(arrays, counts):
    with np.errstate(invalid="ignore"):
        expected = np.nan_to_num(1 - pdist(np.asarray(counts, float), "cosine"))
    np.testing.assert_allclose(arrays["scores"], expected, atol=1e-14)


@on_both
def test_similarity_is_scipys_cosine(backend):
    arrays = run("similarity", backend, n=101, words=40, vocabulary=2000)
    assert arrays["common_counts"].any() and arrays["postings"].size > 1
    check_cosines(arrays, counts_of(arrays).toarray())
    assert work_done("rate") == 101 * 100 / 2


def test_similarity_passes_with_more_documents_than_a_shelf_holds():
    options = ["--size=tiny", "--passes=1", "--set=n=4171", "--set=vocabulary=999"]
    shakedown("run", "similarity", "--backend=cpu", *options, "-or.h5")
    assert rows("r.h5")[0]["status"] == "ok"


PROSE = "The cat, the hat.\r\n\r\n“THE café”\r\nhat—café"
TABLE = "doc,cat,class\na,65535,1\nb,0,0\nc,65535,3\n"
SPARSE = "%%MatrixMarket matrix coordinate integer general\n2 2 2\n1 1 4\n2 2 1\n"


@pytest.mark.parametrize(
    "backend, text, counts",
    [
        ("cpu", PROSE, [[2, 1, 1, 0], [1, 0, 0, 1], [0, 0, 1, 1]]),
        ("cpu", TABLE, [[65535, 1], [0, 0], [65535, 3]]),
        ("emu", TABLE, [[65535, 1], [0, 0], [65535, 3]]),
        ("emu", SPARSE, [[4, 0], [0, 1]]),
    ],
    ids=["prose", "table-cpu", "table-emu", "sparse"],
)
def test_similarity_reads_texts_and_tables(backend, text, counts):
    check_cosines(run("similarity", backend, saved("documents", text)), counts)


@pytest.mark.parametrize(
    "benchmark, text, message",
    [
        ("pathfinder", "1 2\n3 4.5\n", "f:2: 4.5 is not a whole number"),
        ("pathfinder", "5 2e9\n3 -2e9\n", "f:2: by this row, the cost of a path could pass"),
        ("lud", "3\n1 2 3\n4 5 6\n", "f:3: the file states a size of 3, but 6 numbers follow"),
        ("lud", "5 2 3\n4 5 6\n", "f:2: 2 rows of 3 numbers are not a square"),
        ("lud", "0.1 0.2 1\n0.3 0.6 1\n1 1 1\n", "f:2: the pivot of row 2 is zero"),
        ("lud", "1e-20 1e15\n1e15 1\n", "f:2: row 2 of the factors is too large"),
        ("lud", "1 " * 4098, "f:1: the table passes the limit"),
        ("similarity", "just one line\n", "f:1: a pair needs two documents"),
        ("similarity", "5 2\n3 -1\n", "f:2: -1 is not a whole number from 0"),
        ("similarity", "5 2\n60000 60000\n", "f:2: this passes the limit of 4294967295"),
    ],
    ids=lambda text: text[:20],
)
def test_a_faulty_table_is_refused_with_its_line(benchmark, text, message):
    assert message in refusal(benchmark, saved("f", text))


@pytest.mark.parametrize("benchmark", ["nw", "pathfinder", "lud", "similarity"])
def test_back_ends_solve_one_problem_and_a_missing_file_is_named(benchmark):
    on_cpu, emulated = run(benchmark, "cpu", n=37), run(benchmark, "emu", n=37)
    assert on_cpu.keys() == emulated.keys()
    assert all(np.array_equal(on_cpu[name], emulated[name]) for name in on_cpu)
    assert "absent: No such file" in refusal(benchmark, "absent")
