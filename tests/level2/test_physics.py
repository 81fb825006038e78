"""level2.cfd, level2.lavamd and level2.s3d against physics, NumPy and Cantera."""

import csv
import gzip
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from batches import solve
from conftest import DATA, needs_data, rows, shakedown, work_done
from scipy.spatial import Delaunay

on_each_backend = pytest.mark.parametrize("backend", ["cpu", "emu"])


def run(benchmark, backend, *inputs, **settings):
    """What it dumps, in one pass."""
    return solve(benchmark, *inputs, backend=backend, **settings)


def refusal(benchmark, name, text):
    Path(name).write_text(text)
    return shakedown("run", benchmark, "--backend", "cpu", "--input", name, code=2).stderr


def run_on_both(benchmark, output, tolerance, **settings):
    """What the emulator dumps, once it is clear that the back ends solve the same problem."""
    cpu, emu = (run(benchmark, backend, **settings) for backend in ["cpu", "emu"])
    np.testing.assert_allclose(cpu[output], emu[output], rtol=0, atol=tolerance)
    np.testing.assert_equal({**cpu, output: 0}, {**emu, output: 0})
    return emu


# cfd

FREE_STREAM = [1.4, 1.68, 0, 0, 3.508]
WALL, FAR_FIELD = 0, -1


def write_mesh(boundary, scale=0.25):
    """SciPy's tetrahedra of a shaken lattice, as Rodinia saves them."""
    lattice = np.array(list(product(range(4), repeat=3)), dtype=float)
    is_inside = (lattice > 0) & (lattice < 3)
    shifts = np.random.default_rng(1).uniform(-0.3, 0.3, lattice.shape) * is_inside
    centres = np.array(list(product([0.5, 1.5, 2.5], repeat=3)))
    mesh = Delaunay(scale * np.vstack([lattice + shifts, centres]))
    lines = [str(len(mesh.simplices))]
    for corners, neighbours in zip(mesh.points[mesh.simplices], mesh.neighbors):
        numbers = [abs(np.linalg.det(corners[1:] - corners[0])) / 6]
        for face, neighbour in enumerate(neighbours):
            a, b, c = np.delete(corners, face, axis=0)
            normal = np.cross(b - a, c - a) / 2
            normal *= np.sign(normal @ (a - corners[face]))
            numbers += [neighbour + 1 if neighbour >= 0 else boundary, *normal]
        lines.append(" ".join(f"{number:.9g}" for number in numbers))
    Path("mesh.txt").write_text("\n".join(lines) + "\n")
    return "mesh.txt"


def test_cfd_keeps_a_free_stream_on_a_mesh_however_it_was_saved():
    text = Path(write_mesh(FAR_FIELD)).read_text()
    saved = "\ufeffA box\n# by SciPy\n\n" + text.replace(" ", ",", 30).replace(" ", "\n")
    Path("saved.gz").write_bytes(gzip.compress(saved.replace("\n", "\r\n").encode()))
    found = run("cfd", "emu", "saved.gz", steps=20)
    cells = np.loadtxt("mesh.txt", "f4", skiprows=1)
    faces = cells[:, 1:].reshape(-1, 4, 4)
    np.testing.assert_array_equal(found["volumes"], cells[:, 0])
    np.testing.assert_array_equal(found["neighbours"], faces[..., 0] - 1)
    np.testing.assert_array_equal(found["normals"], faces[..., 1:].reshape(-1, 12))
    np.testing.assert_allclose(found["state"] - FREE_STREAM, 0, atol=1e-5)
    assert 20 * len(found["state"]) == work_done("rate")


@on_each_backend
def test_cfd_conserves_mass_and_energy_in_a_closed_box(backend):
    found = run("cfd", backend, write_mesh(WALL), steps=20, stepping="global")
    assert np.ptp(found["state"][:, 0]) > 0.5
    volumes = found["volumes"].astype(float)
    before, after = volumes @ found["initial_state"], volumes @ found["state"]
    np.testing.assert_allclose(after[[0, 4]], before[[0, 4]], rtol=2e-7)


def test_a_generated_mesh_is_closed_and_each_face_has_its_twin():
    found = run_on_both("cfd", "state", 2e-6, n=1001)
    neighbours, normals = found["neighbours"], found["normals"].reshape(-1, 4, 3)
    np.testing.assert_allclose(normals.sum(axis=1), 0, atol=1e-8)
    assert set(neighbours[neighbours < 0]) == {-1, -2}
    cells, faces = np.nonzero(neighbours >= 0)
    others = neighbours[cells, faces]
    is_twin = neighbours[others] == cells[:, None]
    np.testing.assert_array_equal(normals[others][is_twin], -normals[cells, faces])


@pytest.mark.parametrize("case", ["--input=mesh.txt", "--set=n=2 --set=steps=10000"])
def test_a_flow_that_diverges_is_not_blamed_on_the_device(case):
    write_mesh(WALL, scale=1000)
    shakedown("run", "cfd", "--backend", "cpu", "--size=tiny", *case.split(), "-or.h5", code=3)
    assert "needs a stable flow" in rows("r.h5")[0]["message"]


CELL = "0.1" + " 0 1.0 0.0 0.0" * 4


@pytest.mark.parametrize(
    "text, message",
    [
        ("1e9\n" + CELL, "m:1: '1e9' is more cells than the file can hold"),
        (f"2\n{CELL}\n{CELL[:-4]}", "m:3: the file ends in cell 2 of 2"),
        (f"1\n{CELL}\n{CELL}", "m:3: '0.1' follows the last of the 1 cells"),
        ("1\n" + CELL.replace(" 0 ", " 2 "), "m:2: '2' is a neighbour of cell 1"),
        ("1\n-" + CELL, "m:2: '-0.1' is the volume of cell 1"),
        ("1\n" + CELL.replace("1.0", "nan"), "m:2: 'nan' is not a finite number"),
        ("1\n" + CELL.replace(".", ","), "m:2: the numbers have decimal commas"),
    ],
)
def test_a_bad_mesh_is_refused(text, message):
    assert message in refusal("cfd", "m", text)


# lavamd


def forces_by_numpy(particles, charges, n):
    boxes = np.repeat(list(product(range(n), repeat=3)), 100, axis=0)
    v, r = particles[:, 0], particles[:, 1:]
    forces = np.empty_like(particles)
    for first in range(0, len(v), 100):
        own, near = slice(first, first + 100), abs(boxes - boxes[first]).max(axis=1) <= 1
        terms = charges[near] * np.exp(-0.5 * (v[own, None] + v[near] - r[own] @ r[near].T))
        forces[own, 0] = terms.sum(axis=1)
        forces[own, 1:] = 2 * np.einsum("ij,ijk->ik", terms, r[own, None] - r[near])
    return forces


def test_lavamd_agrees_with_numpy():
    found = run_on_both("lavamd", "forces", 1e-9, n=3)
    expected = forces_by_numpy(found["particles"], found["charges"], 3)
    np.testing.assert_allclose(found["forces"], expected, rtol=0, atol=1e-9)
    assert 7**3 * 100**2 == work_done("rate")


def test_lavamd_reads_columns_by_name_and_particles_whose_terms_underflow():
    random = np.random.default_rng(2)
    r = random.uniform(-40, 40, (800, 3))
    table = np.c_[np.arange(800), random.normal(size=800), (r * r).sum(axis=1) / 2, r]
    np.savetxt("p.csv", table, "%.17g", ",", "\r\n", header="id,Charge,v,x,y,z", comments="")
    expected = forces_by_numpy(table[:, 2:], table[:, 1], 2)
    np.testing.assert_allclose(run("lavamd", "cpu", "p.csv")["forces"], expected, atol=1e-9)


@pytest.mark.parametrize(
    "text, message",
    [
        ("0.5 1 1 1\n" * 100, "p:1: a particle is five numbers"),
        ("0.5 1 1 1 1\n" * 101, "p:101: 101 particles do not make a cube"),
        ("0.5 40 1 1 1\n" * 100, "p:1: v is more than 500 below"),
    ],
)
def test_bad_particles_are_refused(text, message):
    assert message in refusal("lavamd", "p", text)


# s3d

SPECIES = ["A", "B", "A2", "AB", "B2", "1-C,D", "B+"]
EVERY_FORM = """REACTIONS KJOULES/MOLE
2A+M=A2+M 1.2E16 -1 0
 A2/2.5/ B/0/
A+B(+M)<=>AB(+M) 3E11 0.2 4
 LOW/2E18 -0.5 -3/
 TROE/0.6 90 1700 5000/
 AB/6/
2B(+M)=B2(+M) 1E11 0 0
 LOW/1E19 -1 0/
 SRI/0.5 200 1000 1.2 0.1/
A+B+(+AB)=1-C,D(+AB) 2E11 0 1
 LOW/5E17 0 0/
A2+B(+M)=AB+A(+M) 4E11 0 2
 HIGH/3E5 0.1 9/
 TROE/0.3 1E-30 1E30/
A2+B2=2AB 5E12 0 30
 REV/2E9 1 40/
B2+A=AB+B 1 0 0
 PLOG/0.1 2E11 0 8/
 PLOG/2 9E12 -0.2 10/
 PLOG/2 -1E11 0 12/
 PLOG/10 5E10 0.4 6/
AB=1-C,D 1E5 0 10
 DUP
AB=1-C,D 3E6 0 60
 DUP
B2(+M)=1-C,D(+M) 1 0 0
 TCHEB/300 2500/ PCHEB/0.01 100/
 CHEB/2 3 4.5 0.3 -0.1 0.9 0.2 0.05/
0.5 A2 + B => 0.5 B2 + B+ 1E8 0 5
 FORD/B 0.7/
A+B2=>B++A2 4E-13 0 1.5
 UNITS/KCAL/
 UNITS/MOLEC/
END
"""
# From Cantera 3.2, for each temperature and pressure.
EVERY_FORMS_RATES = {
    (1500, 101325): [
        -2.206783347e+05, -5.268839274e+06, -2.787150143e+06, 1.061518560e+06,
        2.000802225e+06, -1.895886930e+05, 5.318353712e+06,
    ],
    (900, 2e6): [
        -1.145990111e+09, -1.613886912e+09, -9.111302072e+07, 9.774434755e+08,
        1.731164883e+08, 2.412210421e+08, 1.585410521e+08,
    ],
    (400, 500): [
        2.656242421e+01, -1.400612766e+04, -6.988254226e+03, 2.060446351e+03,
        7.319203337e+03, -2.417079947e+03, 1.403093421e+04,
    ],
}


def thermo():
    text = "THERMO\n   300.000  1000.000  5000.000\n"
    for i, name in enumerate(SPECIES):
        high = [3 + i / 4, 1e-3, -2e-7, 3e-11, -1e-15, 500 * (i % 3), -22 - 1.5 * i]
        numbers = [*high, high[0] + 0.5, *high[1:6], high[6] - 3]
        text += f"{name:44}G{200:10.1f}{5000:10.1f}{1200:8.1f}{1:7}\n"
        for line in range(3):
            columns = "".join(f"{number:15.8E}" for number in numbers[5 * line:5 * line + 5])
            text += f"{columns:79}{line + 2}\n"
    return text + "END\n"


def mechanism(reactions, data=thermo()):
    return f"ELEMENTS H END\nSPECIES {' '.join(SPECIES)} END\n{reactions}{data}"


def rates_of(text, backend="cpu", *more, **settings):
    Path("chem.inp").write_bytes(text.encode())
    state = {"precision": "fp64", "temperature": 900, "pressure": 2e6, **settings}
    return run("s3d", backend, *more, "chem.inp", **state)["rates"]


@pytest.mark.parametrize("backend, state", [("emu", (1500, 101325)), ("cpu", (400, 500))])
def test_every_form_of_reaction_agrees_with_cantera(backend, state):
    rates = rates_of(mechanism(EVERY_FORM), backend, temperature=state[0], pressure=state[1])
    assert rates.shape == (70, len(SPECIES))
    np.testing.assert_allclose(rates / EVERY_FORMS_RATES[state], 1, rtol=1e-8)


@on_each_backend
def test_every_form_of_reaction_is_verified_where_the_points_differ(backend):
    Path("chem.inp").write_text(mechanism(EVERY_FORM))
    shakedown("run", "s3d", "--backend", backend, "--size=tiny", "--input=chem.inp", "-or.h5")
    assert [row["status"] for row in rows("r.h5")] == ["ok", "ok"]


@needs_data
@pytest.mark.parametrize("backend, temperature", [("cpu", "1500"), ("emu", "900")])
@pytest.mark.parametrize(
    "name, files",
    [
        ("h2o2", ["cantera/h2o2.inp"]),
        ("gri30", ["cantera/gri30.inp", "cantera/gri30_thermo.dat"]),
        ("drm19", ["drm19/mechanism.inp", "drm19/therm.dat"]),
        ("ethylene_af", ["ethylene_af/therm.dat", "ethylene_af/mechanism.inp"]),
    ],
)
def test_public_mechanisms_agree_with_cantera(backend, temperature, name, files):
    with open(DATA / "mechanisms/expected.tsv") as file:
        table = [r for r in csv.reader(file, delimiter="\t") if r[:2] == [name, temperature]]
    paths = [DATA / "mechanisms" / path for path in files]
    state = {"precision": "fp64", "temperature": temperature, "pressure": table[0][2]}
    rates = run("s3d", backend, *paths, n=3, **state)["rates"]
    np.testing.assert_allclose(rates, [[float(row[4]) for row in table]] * 3, rtol=1e-8)


@needs_data
@pytest.mark.parametrize("name", ["pdep-test", "sri-falloff", "explicit-reverse-rate"])
def test_canteras_own_test_files_are_read(name):
    folder = DATA / "mechanisms/cantera"
    found = run("s3d", "cpu", folder / f"{name}.inp", folder / "dummy-thermo.dat", precision="fp64")
    assert found["rates"].any()


def test_the_generated_mechanism_conserves_mass():
    found = run_on_both("s3d", "rates", 1e-9, n=37, precision="fp64")
    assert found["rates"].shape == (37, 22) and np.ptp(found["temperature"]) > 500
    np.testing.assert_allclose(found["rates"] @ (1 + np.arange(22) // 2), 0, atol=1e-9)


def one_way_rate(activation):
    """Of A + B => AB, at 1e12 cm^3/(mol s) and with `activation` in J/mol."""
    rt = 8.314462618 * 900
    return 1e6 * np.exp(-activation / rt) * (2e6 / rt / len(SPECIES)) ** 2


def test_units_are_converted_and_a_missing_end_is_warned_of():
    sections = [
        ("", "A2", 1e12, 9000 / 4.184),
        ("KCAL/MOLE MOLES", "AB", 1e12, 9 / 4.184),
        ("MOLECULES JOULES/MOLE", "B2", 1e12 / 6.02214076e23, 9000),
        ("KELVINS", "1-C,D", 1e12, 9000 / 8.314462618),
        ("EVOLTS", "B+", 1e12, 9000 / 96485.33212),
    ]
    text = "".join("REACTIONS {}\nA+B=>{} {} 0 {}\nEND\n".format(*one) for one in sections)
    rates = rates_of(mechanism("", thermo() + text.removesuffix("END\n")))
    np.testing.assert_allclose(rates[0, 2:], one_way_rate(9000), rtol=1e-8)
    assert "has no END" in rows("r.h5")[0]["message"]


@pytest.mark.parametrize("copies", [500, 3100])
def test_a_mechanism_too_large_for_shared_memory_runs_on_a_gpu(copies):
    reactions = "REACTIONS\n" + f"A+B=>AB {1e12 / copies} 0 0\nDUP\n" * copies + "END\n"
    rates = rates_of(mechanism(reactions), "emu")
    np.testing.assert_allclose(rates[:, 3], one_way_rate(0), rtol=1e-8)


def test_a_mechanism_is_read_however_it_was_saved():
    loose = "\n".join(" ".join(line.split()) for line in thermo().splitlines()[1:])
    Path("therm.gz").write_bytes(gzip.compress(loose.replace("E+", "D+").encode()))
    reactions = EVERY_FORM.lower().replace("1.2e16", "&\n1.2+16").replace("\n", " ! note\n\n")
    saved = "\ufeffReaction mechanism\n" + mechanism(reactions, data="").replace(" ", "\t")
    rates = rates_of(saved.replace("\n", "\r\n"), "cpu", "therm.gz")
    np.testing.assert_allclose(rates[0], EVERY_FORMS_RATES[900, 2e6], rtol=1e-8)


def test_a_rate_beyond_fp32_is_not_blamed_on_the_device():
    Path("chem.inp").write_text(mechanism("REACTIONS\nA+B=>AB 1e60 0 0\nEND\n"))
    shakedown("run", "s3d", "--backend", "cpu", "--size=tiny", "--input=chem.inp", "-or.h5")
    assert [row["status"] for row in rows("r.h5")] == ["skipped", "ok"]


@pytest.mark.parametrize(
    "reactions, message",
    [
        ("A+B=AB 1 0 0\nLT/1 2/", "c:5: 'LT' is not supported"),
        ("A+HV=B 1 0 0", "c:4: HV, for a photon, is not supported"),
        ("A+X=AB 1 0 0", "c:4: 'X' is not among the SPECIES"),
        ("A+B=AB 1,5 0 0", "c:4: a reaction ends in three numbers"),
        ("A+B=AB 2 1 0 0", "c:4: more than three numbers"),
        ("A+B+M=AB 1 0 0", "c:4: the two sides have different third bodies"),
        ("A+B(+M)=AB(+M) 1 0 0", "c:4: (+M) needs LOW"),
        ("A+B(+M)=AB(+M) 1 0 0\nLOW/1 0/", "c:5: 'LOW' takes 3 numbers between slashes, not 2"),
        ("A+B=AB 1 0 0\nA/2/", "c:4: efficiencies need +M"),
        ("A+B=AB 1 0 0\nCHEB/2 2 1/", "c:4: CHEB takes two counts"),
        ("A+B=AB 1 0 0\nAB=>B+A 1 0 0", "c:5: repeats the reaction on line 4"),
    ],
)
def test_a_bad_reaction_is_refused(reactions, message):
    assert message in refusal("s3d", "c", mechanism(f"REACTIONS\n{reactions}\nEND\n"))


@pytest.mark.parametrize(
    "data, message",
    [
        ("", "c:2: 'A' has no thermodynamic data; give their file"),
        (thermo().replace("THERMO", "THERMO NASA9"), "c:6: NASA9 polynomials are not supported"),
        (thermo().replace("3.25000000E", "3,25000000E"), "c:13: 'B': expected 5 coefficients"),
    ],
    ids=["none", "nasa9", "comma"],
)
def test_bad_thermodynamic_data_are_refused(data, message):
    assert message in refusal("s3d", "c", mechanism("REACTIONS\nA=B 1 0 0\nEND\n", data))
