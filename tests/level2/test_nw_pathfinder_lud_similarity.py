"""Four applications and their readers, against plain recurrences, NumPy and SciPy."""

import gzip
from pathlib import Path

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse
from batches import refusal, solve, solve_on_both, start, verified
from conftest import DATA, needs_data, rows, work_done
from scipy.spatial.distance import pdist


def saved(name, text):
    Path(name).write_bytes(text.encode())
    return name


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


def test_nw_follows_the_plain_recurrence():
    check_alignment(solve_on_both("nw", n=523))
    assert work_done("rate") == 523 * 523


MATRIX = "# not symmetric\n A C G\nG -1 0 3\nA 1 -1000 0\nC -2 1 -1\n"


@pytest.mark.parametrize(
    "backend, lengths, gap",
    [("cpu", (3, 600), 999), ("emu", (385, 2), 1), ("cpu", (140, 530), 0), ("emu", (140, 300), 0)],
)
def test_nw_takes_three_files_unequal_lengths_and_many_ties(backend, lengths, gap):
    random = np.random.default_rng(1)
    a, b = (saved(f"{n}.fa", f">{n}\n{''.join(random.choice(list('ACg'), n))}\n") for n in lengths)
    arrays = solve("nw", a, saved("m", MATRIX), b, backend=backend, gap=gap)
    assert arrays["substitution"].tolist() == [[1, -1000, 0], [-2, 1, -1], [-1, 0, 3]]
    assert (len(arrays["first"]), len(arrays["second"])) == lengths
    check_alignment(arrays, gap)


def test_nw_reads_one_fasta_file_as_people_save_it():
    text = "\ufeffTitle\r\n>a\r\n\r\n1 ar-N\r\n;x\r\nU*\r\n>b\r\nDC\r\n>c\r\nQ"
    Path("a.gz").write_bytes(gzip.compress(text.encode()))
    arrays = solve("nw", "a.gz")
    assert arrays["first"].tolist() == [0, 1, 2, 22, 23] and arrays["second"].tolist() == [3, 4]


@needs_data
def test_nw_aligns_real_proteins_and_its_blosum62_is_ncbis():
    folder = DATA / "sequences"
    twins = solve("nw", folder / "aster.pro", folder / "aster_pearson.pro")
    assert twins["alignment"].tolist() == list(range(107))
    from_file = solve("nw", folder / "protein_lib.fa", folder / "BLOSUM62", backend="emu")
    check_alignment(from_file)
    assert np.array_equal(twins["substitution"], from_file["substitution"])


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


def test_nw_refuses_files_that_it_would_not_use():
    fasta, matrix = saved("a", ">a\nA\n"), saved("m", MATRIX)
    assert "b: is a third FASTA file" in refusal("nw", fasta, fasta, saved("b", ">b\nC\n"))
    assert "m: is a second substitution matrix" in refusal("nw", fasta, matrix, matrix)
    assert "absent: No such file" in refusal("nw", fasta, "absent")


def cheapest_paths(wall):
    costs = wall[0].astype(int)
    for row in wall[1:]:
        padded = np.pad(costs, 1, constant_values=2**62)
        costs = row + np.minimum(np.minimum(padded[:-2], padded[2:]), costs)
    return costs


def test_pathfinder_agrees_with_numpy():
    arrays = solve_on_both("pathfinder", n=912, rows=131, heaviest=9)
    assert arrays["wall"].shape == (131, 912) and arrays["wall"].max() == 9
    assert np.array_equal(arrays["costs"], cheapest_paths(arrays["wall"]))
    assert work_done("rate") == 912 * 131


def test_pathfinder_follows_paths_that_cross_a_whole_halo():
    i, j = np.indices((130, 901))
    wall = np.where(((j - i) % 131 == 0) | ((j + i) % 137 == 0), -j, 10**6)
    path = saved("wall", as_text(wall))
    assert np.array_equal(solve("pathfinder", path)["costs"], cheapest_paths(wall))
    assert verified("pathfinder", path, saved("even", as_text(wall[:, 1:])), backend="emu") == 2


@pytest.mark.parametrize(
    "text, wall",
    [
        ("# steps\n1 5\n2 6\n3 7\n", [[1, 5], [2, 6], [3, 7]]),
        (",0,1\r\n0,4,300\r\n1,6,7\r\n", [[4, 300], [6, 7]]),
    ],
)
def test_pathfinder_tells_ids_from_weights(text, wall):
    assert solve("pathfinder", saved("wall", text))["wall"].tolist() == wall
    assert ("taken for ids" in rows("r.h5")[0]["message"]) == text.startswith(",")


def split_factors(factors):
    factors = factors.astype(float)
    return np.tril(factors, -1) + np.eye(len(factors)), np.triu(factors)


def check_against_scipy(arrays, tolerance):
    factors, swaps = scipy.linalg.lu_factor(arrays["matrix"].astype(float))
    assert swaps.tolist() == list(range(len(swaps)))
    np.testing.assert_allclose(arrays["factors"], factors, rtol=tolerance, atol=tolerance)


def test_lud_finds_scipys_factors_exactly():
    check_against_scipy(solve_on_both("lud", n=260), 0)
    assert work_done("flops") == sum(k + 2 * k * k for k in range(260))
    assert verified("lud", n=611) == 1


def dominant_matrix(n):
    matrix = np.random.default_rng(2).uniform(-1, 1, (n, n)) + 20 * np.eye(n)
    return saved("m.csv", as_text(matrix, ","))


def test_lud_agrees_with_scipy_where_it_must_round():
    check_against_scipy(solve("lud", dominant_matrix(203)), 1e-5)


def test_lud_reads_each_layout_and_allows_a_last_pivot_of_zero():
    headed = saved("headed", "A\r\n;0;1\r\n0;1;2\r\n1;3;6")
    assert solve("lud", headed)["factors"].tolist() == [[1, 2], [3, 0]]
    # With their size taken for an element, the five numbers would be refused.
    lists = [saved("column", "2\n1\n2\n3\n6\n"), saved("row", "2\n1 2 3 6")]
    assert verified("lud", *lists, dominant_matrix(133), backend="emu") == 3


@needs_data
def test_lud_factorises_rodinias_file():
    path = DATA / "grids/lud_64.dat"
    lower, upper = split_factors(solve("lud", path)["factors"])
    error = abs(lower @ upper - np.loadtxt(path, skiprows=1))
    assert (error <= 64 * 2**-24 * abs(lower) @ abs(upper)).all()


VANISHING = "1 1 2\n1 1.000000001 3\n4 5 7\n"


def test_lud_does_not_blame_the_device_for_a_matrix_that_breaks_down_in_fp32():
    # Wilkinson's last column doubles in each step, beyond the corner that is tried beforehand.
    growing = np.eye(513, dtype=int) - np.tri(513, k=-1, dtype=int)
    growing[:, -1] = 1
    start("lud", "cpu", [saved("v", VANISHING), saved("g", as_text(growing))], {}, code=3)
    vanished, overflowed = rows("r.h5")
    assert vanished["status"] == overflowed["status"] == "skipped"
    assert "row 2" in vanished["message"] and "too large" in overflowed["message"]
    assert "row 2" in start("lud", "emu", ["v"], {}, code=3).stdout


def counts_of(arrays):
    return scipy.sparse.csr_matrix(tuple(arrays[key] for key in ["counts", "terms", "starts"]))


def check_cosines(arrays, counts):
    with np.errstate(invalid="ignore"):
        expected = np.nan_to_num(1 - pdist(np.asarray(counts, float), "cosine"))
    np.testing.assert_allclose(arrays["scores"], expected, atol=1e-14)


def test_similarity_is_scipys_cosine():
    arrays = solve_on_both("similarity", n=101, words=40, vocabulary=2000)
    assert arrays["common_counts"].any() and arrays["postings"].size > 1
    check_cosines(arrays, counts_of(arrays).toarray())
    assert work_done("rate") == 101 * 100 / 2


def test_similarity_passes_with_more_documents_than_a_shelf_holds():
    assert verified("similarity", n=4171, vocabulary=999) == 1


PROSE = "The cat, the hat.\r\n\r\n“THE café”\r\nhat—café"
TABLE = "doc,cat,class\na,65535,1\nb,0,0\nc,65535,3\n"
SPARSE = "%%MatrixMarket matrix coordinate integer general\n2 2 2\n1 1 4\n2 2 1\n"


@pytest.mark.parametrize(
    "backend, texts, counts",
    [
        ("cpu", [PROSE], [[2, 1, 1, 0], [1, 0, 0, 1], [0, 0, 1, 1]]),
        ("cpu", [PROSE, "", "hat\nhat, dog"], [[3, 1, 2, 2, 0], [0] * 5, [0, 0, 2, 0, 1]]),
        ("cpu", [TABLE], [[65535, 1], [0, 0], [65535, 3]]),
        ("emu", [TABLE], [[65535, 1], [0, 0], [65535, 3]]),
        ("emu", [SPARSE], [[4, 0], [0, 1]]),
    ],
    ids=["prose", "three-files", "table-cpu", "table-emu", "sparse"],
)
def test_similarity_reads_texts_and_tables(backend, texts, counts):
    files = [saved(f"documents{i}", text) for i, text in enumerate(texts)]
    check_cosines(solve("similarity", *files, backend=backend), counts)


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
