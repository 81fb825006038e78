"""kmeans, streamcluster and qtc against SciPy and plain Python, and the tables that they read."""

import gzip
from pathlib import Path

import numpy as np
import pytest
from batches import refusal, solve, solve_on_both, verified
from conftest import DATA, exported, needs_data, rows, shakedown, work_done
from scipy.cluster.vq import kmeans2
from scipy.spatial.distance import cdist

APPLICATIONS = ["kmeans", "streamcluster", "qtc"]


def reported(metric):
    return [row["value"] for row in exported("r.h5")["measurements"] if row["metric"] == metric]


def saved(points, name="p.csv"):
    np.savetxt(name, points, delimiter=",", fmt="%.9g")
    return name


def assert_is_scipys(found, k, passes=500):
    points = found["points"].astype(float)
    centers, labels = kmeans2(points, points[:k], iter=passes, minit="matrix")
    np.testing.assert_array_equal(found["labels"], labels)
    np.testing.assert_allclose(found["centers"], centers, rtol=1e-6, atol=1e-7)


def test_kmeans_is_scipys():
    found = solve("kmeans", n=1003, dimensions=7, k=13)
    assert_is_scipys(found, 13)
    assert 3 * 1003 * 7 * 13 * found["iterations"][0] == work_done("flops")


def test_kmeans_stops_at_its_limit_of_passes():
    assert_is_scipys(solve_on_both("kmeans", n=2600, dimensions=5, k=3, iterations=5), 3, passes=5)
    assert reported("iterations") == [5]


def test_kmeans_gives_a_tie_to_the_first_centre_and_leaves_an_empty_one():
    ties = saved([[5], [5], [9], [5], [11]] * 4)
    found = solve("kmeans", ties, k=3)
    assert list(found["labels"]) == [0, 0, 2, 0, 2] * 4
    assert list(found["centers"].flat) == [5, 5, 10]
    wide = saved(np.random.default_rng(5).random((131, 67)), "wide.csv")
    assert verified("kmeans", ties, wide, backend="emu", k="3,17") == 4


@needs_data
@pytest.mark.parametrize(
    "file, settings, columns",
    [
        ("wine.csv", {"label_column": 14}, slice(13)),
        ("rodinia_kmeans_100.txt", {}, slice(1, 35)),
    ],
)
def test_kmeans_is_scipys_on_real_files(file, settings, columns):
    path = DATA / "points" / file
    table = np.loadtxt(path, delimiter="," if file.endswith("csv") else None)
    found = solve("kmeans", path, **settings)
    np.testing.assert_array_equal(found["points"], table[:, columns].astype(np.float32))
    assert_is_scipys(found, 5)


def assert_centers_are_means(found, least, most):
    clusters = np.count_nonzero(found["weights"])
    assert least <= clusters <= most
    assert list(found["weights"]) == list(np.bincount(found["labels"], minlength=most))
    means = [found["points"][found["labels"] == c].mean(0, dtype=float) for c in range(clusters)]
    np.testing.assert_allclose(found["centers"][:clusters], means, rtol=1e-5, atol=1e-6)
    assert not found["centers"][clusters:].any()


@pytest.mark.parametrize("chunk", [100, 5000])
def test_streamcluster_finds_planted_blobs(chunk):
    random = np.random.default_rng(1)
    blob = random.integers(12, size=2003)
    points = 100 * np.eye(12)[blob] + random.normal(size=(2003, 12))
    found = solve("streamcluster", saved(points), chunk=chunk, k=20, fewest=12)
    assert_centers_are_means(found, 12, 20)
    assert len(set(zip(found["labels"], blob))) == np.count_nonzero(found["weights"])


def test_streamcluster_comes_close_to_lloyds_method():
    found = solve("streamcluster", n=3001, dimensions=4, chunk=1000, k=20)
    assert_centers_are_means(found, 10, 20)
    points = found["points"].astype(float)
    centers, labels = kmeans2(points, points[: found["labels"].max() + 1], 50, minit="matrix")
    cost = np.square(points - found["centers"][found["labels"]]).sum()
    assert cost < 1.5 * np.square(points - centers[labels]).sum()


def test_streamcluster_on_a_gpu_takes_two_chunks_and_many_labels():
    assert_centers_are_means(solve_on_both("streamcluster", n=273, chunk=270, k=4), 2, 4)
    assert verified("streamcluster", backend="emu", n=32, k=26, fewest=25) == 1


def test_streamcluster_ends_with_fewer_distinct_points_than_centres():
    files = [saved([[i % kinds + 0.5, 2] for i in range(99)], f"{kinds}.csv") for kinds in (1, 3)]
    assert verified("streamcluster", *files, k=10) == 2
    assert reported("clusters") == [1, 3]


def plain_qtc(distances, threshold):
    """Every candidate is grown afresh in every round."""

    def candidate(seed):
        members, farthest = [seed], np.where(labels < 0, distances[seed], np.inf)
        while True:
            farthest[members[-1]] = np.inf
            if farthest.min() > threshold:
                return members
            members.append(farthest.argmin())
            farthest = np.maximum(farthest, distances[members[-1]])

    labels = np.full(len(distances), -1)
    while (labels < 0).any():
        labels[max(map(candidate, np.flatnonzero(labels < 0)), key=len)] = labels.max() + 1
    return labels


def test_qtc_is_the_plain_algorithm():
    found = solve_on_both("qtc", n=70, threshold=5)
    labels = plain_qtc(cdist(found["points"], found["points"]), 5)
    np.testing.assert_array_equal(found["labels"], labels)
    assert reported("clusters") == [labels.max() + 1]


def lattice(dimensions):
    return np.random.default_rng(2).integers(5, size=(40, dimensions))


def random_pairs():
    random = np.random.default_rng(3)
    return [(*random.integers(30, size=2), random.integers(12) * 3 / 8) for _ in range(500)]


@pytest.mark.parametrize("dimensions", [2, 3])
def test_qtc_breaks_ties_by_the_lowest_point(dimensions):
    points = lattice(dimensions)
    found = solve("qtc", saved(points), threshold=3, columns=dimensions)
    np.testing.assert_array_equal(found["labels"], plain_qtc(cdist(points, points), 3))


def test_qtc_reads_shocs_distances():
    pairs = random_pairs()
    Path("pairs").write_text("".join(f"{i} {j} {distance}\n" for i, j, distance in pairs))
    distances = np.full((30, 30), np.nan)
    for i, j, distance in pairs:
        distances[i, j] = distances[j, i] = np.fmax(distances[i, j], distance)
    labels = plain_qtc(np.nan_to_num(distances, nan=np.inf), 3)
    np.testing.assert_array_equal(solve("qtc", "pairs", threshold=3)["labels"], labels)


def test_qtc_on_a_gpu_takes_ties_distances_and_more_neighbours_than_shared_memory_holds():
    star = [[0, i, 0.5] for i in range(1, 1099)] + [[0, 1099, 0.1], [1098, 1099, 0.25]]
    tables = [lattice(2) + 0.5, lattice(3) + 0.5, random_pairs(), star]
    files = [saved(table, f"{i}.csv") for i, table in enumerate(tables)]
    assert verified("qtc", *files, backend="emu", threshold=3) == 4


POINTS = np.float32([[1.5, -2], [0.25, 40], [3, 1e-3]])
SAVED_AS = {
    "titles": b'\xef\xbb\xbfPoints of 2024\r\n# a "note\r\n"x";"y\r\n(up)";\r\n-;-;\r\n'
    b'"1.5";"-2";\r\n\r\n""\r\n.25; +40;\r\n3.0;1E-3;\r\n;;',
    "names": b'name\tx\ty\tclass\n"an\n""a"""\t1.5\t-2\t7\nb 2"\t0.25\t40\t8\nNA\t3\t1e-3\t7\n',
    "pandas": b",0,1\n0,1.5,-2\n1,0.25,40\n2,3,0.001\n",
    "rodinia": gzip.compress(b"1 1.5 -2\n2\t0.25  40\n3 3 1e-3"),
    "bare": POINTS.tobytes(),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_points_are_read_as_people_save_them(form):
    Path("p").write_bytes(SAVED_AS[form])
    found = solve("streamcluster", "p", **({"columns": 2} if form == "bare" else {}))
    np.testing.assert_array_equal(found["points"], POINTS)


def test_a_binary_file_is_read_though_its_count_begins_as_utf16_does():
    points = np.random.default_rng(6).random((0xFFFE, 2), np.float32)
    Path("p").write_bytes(np.int32(points.shape).tobytes() + points.tobytes())
    np.testing.assert_array_equal(solve("kmeans", "p", iterations=1)["points"], points)


@pytest.mark.parametrize(
    "name, text, complaint",
    [
        ("kmeans", b"", "p:1: the file holds no rows"),
        ("kmeans", b"1,2\n3,4\n", "k is 5, but the points end at 2"),
        ("kmeans", b"n/a,?,2\n3,4,5\n5,6,7\n", "p:1: column 1: 'n/a' is not a number"),
        ("kmeans", b"x\nNA\n3\n5\n", "p:2: column 1: 'NA' is not a number"),
        ("kmeans", b'T\n""\nx\n""\n3\n5\n', "p:4: a number is missing"),
        ("kmeans", "\uff11\uff12\n3\n5\n".encode(), "p:1: column 1: '"),
        ("kmeans", b'a,1\n"b,2\nc,3\n', "p:2: a quote on this line is never closed"),
        ("kmeans", b"1,2\n#DIV/0!,4\n", "p:2: column 1: '#DIV/0!' is not a number"),
        ("kmeans", b"1,2,3\n4,,6\n", "p:2: column 2: a number is missing"),
        ("kmeans", b"1,2\n3,4\n5\n", "p:3: this line has 1 fields, but others have 2"),
        ("kmeans", b"1;2\n3,5;4\n", "p:2: column 1: '3,5' is not a number; write 1234.5"),
        ("kmeans", b"1 2\n3 nan\n", "p:2: column 2: 'nan' is not between"),
        ("kmeans", b"a,1\nb,2\nTotal,3\n", "p:3: column 1: this is a row of totals"),
        ("kmeans", "1,2\n".encode("utf-16"), "UTF-16"),
        pytest.param("kmeans", b"1 " * 4097, "the limit of 4096 columns", id="wide"),
        ("streamcluster", POINTS.tobytes(), "set columns"),
        ("streamcluster", np.int32([1, 1, -1]).tobytes(), "point 0 holds -nan"),
        ("qtc", b"0 1 0.5\n1 2 -1\n", "p:2: the distance is negative"),
        ("qtc", b"0 1 0.5\n1 999999 1\n", "p:2: 999999 is not the number of a point"),
    ],
)
def test_a_faulty_file_is_refused_with_its_cause(name, text, complaint):
    Path("p").write_bytes(text)
    assert complaint in refusal(name, "p")


def test_what_cannot_be_done_is_refused_at_once():
    assert "absent.csv: No such file" in refusal("kmeans", "absent.csv")
    assert "lower the threshold" in refusal("qtc", n=100000, threshold=9)
    assert "more than k" in refusal("streamcluster", fewest=4)
    assert "needs a file" in refusal("kmeans", label_column=1)


def test_one_file_goes_to_all_three():
    path = saved(np.random.default_rng(4).random((50, 4)))
    shakedown("run", *APPLICATIONS, "--backend=cpu", "--size=tiny", "--input", path, "-o", "r.h5")
    assert [("input" in row["params"], row["status"]) for row in rows("r.h5")] == [(True, "ok")] * 3
