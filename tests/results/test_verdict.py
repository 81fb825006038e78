"""What `check` blames, and what it does not."""

import csv
import json
import random
from itertools import permutations

import pytest
from conftest import BRIEF, DATA, FAULTS, needs_data, shakedown
from fleets import verdict_of, write_results

H2D = {"benchmark": "level0.bus", "params": "bytes=268435456,direction=h2d,memory=pinned"}
LINKS = {"benchmark": "parallel.links", "params": "bytes=1048576", "scope": "link"}


def name(node):
    return f"n{node:03}"


def devices(nodes=32, each=8, level=25.9, noise=0.002, changes=None, **fields):
    """`changes` has a factor, or other fields, for a node or for a node and a device."""
    generator = random.Random(1)
    rows = []
    for node in range(nodes):
        for device in range(each):
            change = (changes or {}).get((node, device), (changes or {}).get(node, 1))
            row = {"host": name(node), "device": device, "value": generator.gauss(1, noise) * level}
            if change is not None:
                more = change if isinstance(change, dict) else {"value": row["value"] * change}
                rows.append(row | fields | more)
    return rows


def links(nodes, speed, pairs=None, **fields):
    generator = random.Random(2)
    return [
        {"host": name(a), "device": 0, "peer_host": name(b), "peer_device": 0}
        | {"link": "inter-node mlx5_0:1", "value": speed(a, b) * generator.gauss(1, 0.003)}
        | LINKS
        | fields
        for a, b in pairs or permutations(range(nodes), 2)
    ]


def facts(nodes, each, component="gpu", odd=None, **values):
    return [
        {"host": name(node), "device": device, "component": component, "name": key, "value": value}
        for node in range(nodes)
        for device in each
        for key, value in (values | (odd or {}).get((node, device), {})).items()
    ]


def judge(rows, *options, **tables):
    return verdict_of(write_results("r.h5", rows, **tables), *options)


def blamed(verdict, severity="fail"):
    return [
        (one["subject"], one["host"], one["peer_host"] or one["device"])
        for one in verdict["findings"]
        if one["severity"] == severity
    ]


def blockers(verdict):
    return [gap for gap in verdict["untested"] if gap["blocks_pass"]]


def test_a_healthy_fleet_passes_and_is_told_what_was_not_tested():
    verdict = judge(devices())
    assert (verdict["verdict"], verdict["findings"]) == ("pass", [])
    assert len(verdict["passed_hosts"]) == 32 and not blockers(verdict)
    assert "level0.burn" in [gap["benchmark"] for gap in verdict["untested"]]


def test_a_link_that_trained_down_with_no_error_is_one_finding_with_its_cause():
    d2h = H2D | {"params": H2D["params"].replace("h2d", "d2h")}
    rows = devices(changes={(17, 3): {"value": 12.1}}, noise=0, **H2D)
    rows += devices(changes={(17, 3): 0.5}, **d2h)
    width = {"metric": "pcie_width", "unit": "lanes", "better": "higher"}
    rows += devices(level=16, noise=0, changes={(17, 3): 0.5}, **H2D, **width)
    # Idle, every GPU has slowed its link.
    inventory = facts(32, range(8), pcie_max_width="16", pcie_generation="1")
    [finding] = judge(rows, inventory=inventory)["findings"]
    assert finding["reason"] == (
        "n017 GPU 3: host-to-device 12.1 GB/s, peers 25.9; its PCIe link is x8 of x16"
        " (and 1 more symptom)"
    )
    assert (finding["value"], finding["expected"]) == (12.1, pytest.approx(25.9))
    assert shakedown("check", "r.h5", "--format", "hostlist", code=1).stdout == "n017\n"
    assert finding["reason"] in shakedown("check", "r.h5", code=1).stdout


@pytest.mark.parametrize("nodes, each, noise", [(1, 2, 0), (1, 8, 0.02), (64, 8, 0.12)])
def test_one_gpu_at_a_third_of_its_peers_speed_fails(nodes, each, noise):
    rows = devices(nodes, each, noise=noise, changes={(0, 1): {"value": 25.9 / 3}})
    assert blamed(judge(rows)) == [("device", "n000", 1)]


@pytest.mark.parametrize(
    "changes, expected",
    [
        ({5: 0.85}, [("node", "n005", None)]),
        ({(5, d): 0.8 for d in range(5)}, [("device", "n005", d) for d in range(5)]),
        ({5: 0.9, (5, 2): 0.4}, [("node", "n005", None), ("device", "n005", 2)]),
        ({(5, 2): 1.5, 6: 1.3}, []),
        ({(5, 2): 0.96}, []),
    ],
)
def test_the_smallest_thing_is_blamed_and_only_on_the_bad_side(changes, expected):
    assert blamed(judge(devices(changes=changes))) == expected


def test_the_least_effect_can_be_set():
    rows = devices(changes={(5, 2): 0.96, (6, 1): 0.85})
    assert judge(rows, "--least-effect", "3%")["failed_hosts"] == ["n005", "n006"]
    assert judge(rows, "--least-effect", "0.2")["verdict"] == "pass"
    assert "5%" in shakedown("check", "r.h5", "--least-effect", "5", code=2).stderr


def test_like_is_compared_with_like():
    slower = {node: {"value": 10, "device_name": "older"} for node in range(3)}
    assert judge(devices(changes=slower))["verdict"] == "pass"


def test_a_position_that_is_slower_on_every_node_is_a_warning_and_hides_no_fault():
    changes = {(node, 7): 0.7 for node in range(32)} | {(4, 7): 0.6}
    verdict = judge(devices(changes=changes))
    assert blamed(verdict) == [("device", "n004", 7)]
    assert blamed(verdict, "warn") == [("fleet", None, None)]


@pytest.mark.parametrize(
    "value, more, ruling",
    [(23, {}, "pass"), (13, {}, "inconclusive"), (13, {"max": 18.0}, "fail")],
)
def test_a_noisy_reading_drains_no_node_but_neither_does_it_excuse_one(value, more, ruling):
    verdict = judge(devices(changes={(3, 0): {"value": value, "stddev": 6.0, "count": 5} | more}))
    assert verdict["verdict"] == ruling
    assert blamed(verdict, "fail" if ruling == "fail" else "warn") == [("device", "n003", 0)]


@pytest.mark.parametrize(
    "again, peers, ruling", [(26, 26, "pass"), (15, 26, "fail"), (15, 15, "inconclusive")]
)
def test_a_slow_reading_fails_only_if_its_retest_is_slow_beside_good_peers(again, peers, ruling):
    rows = devices(changes={(3, 0): 0.6})
    rows += [{"host": "n003", "device": 0, "value": again, "attempt": 1}]
    rows += [{"host": "n004", "device": d, "value": peers, "attempt": 1} for d in range(8)]
    verdict = judge(rows)
    assert verdict["verdict"] == ruling
    assert ("device", "n003", 0) in blamed(verdict, "fail" if ruling == "fail" else "warn")


@pytest.mark.parametrize("status", ["wrong", "crashed", "timeout", "error"])
def test_a_failure_stands_whatever_its_retest_gives(status):
    rows = devices(changes={(3, 0): {"status": status, "message": "bit 7"}})
    verdict = judge([*rows, {"host": "n003", "device": 0, "value": 26, "attempt": 1}])
    assert (
        blamed(verdict) == [("device", "n003", 0)] and "bit 7" in verdict["findings"][0]["reason"]
    )


def test_the_same_wrong_result_everywhere_suspects_the_software_and_fails_no_node():
    rows = devices() + devices(benchmark="level1.fft", status="wrong", message="element 5")
    verdict = judge(rows)
    assert blamed(verdict) == [("fleet", None, None)]
    assert "software" in verdict["findings"][0]["reason"]
    assert verdict["failed_hosts"] == verdict["passed_hosts"] == []


@pytest.mark.parametrize("change", [None, {"value": float("nan")}])
def test_a_measurement_that_its_peers_have_is_missed(change):
    rows = devices() + devices(metric="other", changes={(9, 4): change})
    assert blamed(judge(rows)) == [("device", "n009", 4)]


def test_a_rank_that_left_no_row_fails_and_a_case_that_never_ran_is_inconclusive():
    ranks = [{"host": row["host"], "device": row["device"]} for row in devices(2, 4)]
    plan = [{"step": step, "benchmark": b, "last_rank": 7} for step, b in enumerate(["a", "b"])]
    rows = [row | {"rank": rank} for rank, row in enumerate(devices(2, 4, benchmark="a"))]
    assert blamed(judge(rows[:-1], ranks=ranks, plan=plan[:1])) == [("device", "n001", 3)]
    verdict = judge(rows, ranks=ranks, plan=plan)
    assert verdict["verdict"] == "inconclusive" and blockers(verdict)[0]["benchmark"] == "b"


def test_a_case_that_only_one_node_skipped_keeps_that_node_from_passing():
    skip = {"status": "skipped", "message": "no cuBLAS"}
    verdict = judge(devices() + devices(benchmark="level1.gemm", changes={7: skip}))
    assert (verdict["verdict"], verdict["inconclusive_hosts"]) == ("inconclusive", ["n007"])


def test_with_nothing_to_judge_speed_by_it_says_what_to_do():
    shakedown(*BRIEF, "-o", "one.h5")
    verdict = verdict_of("one.h5")
    assert verdict["verdict"] == "inconclusive" and "--baseline" in blockers(verdict)[0]["reason"]


def test_a_real_wrong_result_names_its_device():
    env = {"SHAKEDOWN_EMU_DEVICES": 3, "SHAKEDOWN_FAULTY": "0000:a1:00.0"}
    run = ["run", "test.faulty", *FAULTS, "--backend", "emu", "--set=fault=wrong", "-o", "r.h5"]
    shakedown(*run, env=env, code=1)
    assert [one[2] for one in blamed(verdict_of("r.h5", "--least-effect", "100%"))] == [1]


@pytest.mark.parametrize(
    "nodes, fraction, expected", [(4, 0.4, "fleet"), (1, 0.4, "node"), (1, 0.8, "")]
)
def test_a_fleet_that_is_slow_all_over_falls_below_the_floor_of_its_peak(nodes, fraction, expected):
    triad = {"params": "kernel=triad"}
    rows = devices(nodes, level=3350 * fraction, **triad)
    rows += devices(nodes, level=fraction, metric="fraction_of_peak", unit="1", **triad)
    assert [one[0] for one in blamed(judge(rows))] == [expected] * bool(expected)


def test_floors_of_the_bus_and_of_a_port_need_no_peers():
    bus = facts(1, [0], pcie_max_generation="5", pcie_max_width="16")
    assert judge(devices(1, 1, level=50, **H2D), inventory=bus)["verdict"] == "pass"
    assert blamed(judge(devices(1, 1, level=12, **H2D), inventory=bus)) == [("device", "n000", 0)]
    port = facts(4, [-1], "nic mlx5_0 port 1", rate="400 Gbit/s", state="active")
    assert judge(links(4, lambda a, b: 45), inventory=port)["verdict"] == "pass"
    assert blamed(judge(links(4, lambda a, b: 12), inventory=port)) == [("fleet", None, None)]


def test_a_node_with_fewer_gpus_fails_unless_it_has_them_and_was_partly_tested():
    rows = devices(changes={(2, 7): None})
    verdict = judge(rows)
    assert blamed(verdict) == [("node", "n002", None)]
    assert "7 GPUs, peers 8" in verdict["findings"][0]["reason"]
    verdict = judge(rows, inventory=facts(32, [-1], "host", gpus="8"))
    assert verdict["inconclusive_hosts"] == ["n002"] and "only 7 of" in json.dumps(verdict)


@pytest.mark.parametrize(
    "component, device, usual, odd, severity",
    [
        ("gpu", 3, {"remap_failed": "no"}, {"remap_failed": "yes"}, "fail"),
        ("gpu", 3, {"remap_pending": "no"}, {"remap_pending": "yes"}, "warn"),
        ("gpu", 3, {"nvlinks_up": "18"}, {"nvlinks_up": "16"}, "fail"),
        ("gpu", 3, {"vbios": "96.00.74"}, {"vbios": "96.00.61"}, "warn"),
        ("gpu", 3, {}, {"problem": "NVML says that the GPU is lost"}, "fail"),
        ("gpu", 3, {}, {"pcie_switch_links": "0000:17:00.0 gen 5 x8 of gen 5 x16"}, "fail"),
        ("nic mlx5_0 port 1", -1, {"firmware": "28.39"}, {"firmware": "28.36"}, "warn"),
        ("nic mlx5_0 port 1", -1, {"rate": "400 Gbit/s"}, {"rate": "200 Gbit/s"}, "fail"),
        ("nic mlx5_0 port 1", -1, {"state": "active"}, {"state": "down"}, "fail"),
        ("nic eth0", -1, {"rate": "25 Gbit/s"}, {"rate": "10 Gbit/s"}, "warn"),
    ],
)
def test_the_inventory_fails_what_is_broken_and_warns_of_what_differs(
    component, device, usual, odd, severity
):
    inventory = facts(8, [device], component, {(6, device): odd}, **usual)
    [finding] = judge(devices(8), inventory=inventory)["findings"]
    assert (finding["severity"], finding["host"]) == (severity, "n006")


def test_another_driver_is_a_warning():
    ranks = [{"host": name(n), "device": 0, "driver": "550" if n else "535"} for n in range(4)]
    verdict = judge(devices(4, 1), ranks=ranks)
    assert verdict["verdict"] == "pass" and "535, peers 550" in verdict["findings"][0]["reason"]


@pytest.mark.parametrize(
    "metric, value, params, severities",
    [
        ("ecc_uncorrected", 1, "", ["fail"]),
        ("ecc_corrected", 3, "", ["warn"]),
        ("throttled", 0.9, "duration=60", []),
        ("throttled_by_fault", 0.0, "duration=60", []),
        ("throttled_by_fault", 0.02, "duration=60", ["warn"]),
        ("throttled_by_fault", 0.15, "duration=60", ["fail"]),
        ("throttled_by_fault", 0.15, "duration=0.1", ["warn"]),
    ],
)
def test_new_errors_and_lasting_throttling_fail(metric, value, params, severities):
    counter = {
        "metric": metric,
        "unit": "1",
        "better": "none" if metric == "throttled" else "lower",
    }
    rows = devices(4, params=params)
    changes = {(1, 1): {"value": value}}
    rows += devices(4, level=0, params=params, changes=changes, **counter)
    assert [finding["severity"] for finding in judge(rows)["findings"]] == severities


def switched(*sizes, far=30):
    switch = [index for index, size in enumerate(sizes) for _ in range(size)]
    return lambda a, b: 45 if switch[a] == switch[b] else far


@pytest.mark.parametrize("nodes", [3, 4, 32])
@pytest.mark.parametrize("side", [(0,), (1,), (0, 1)])
def test_a_bad_nic_names_its_node_and_not_its_partners(nodes, side):
    verdict = judge(links(nodes, lambda *ends: 20 if 1 in [ends[i] for i in side] else 45))
    assert blamed(verdict) == [("node", "n001", None)]
    way = {(0,): "to", (1,): "from", (0, 1): "to and from"}[side]
    assert (
        f"GB/s {way} its {nodes - 1} partners, through mlx5_0:1" in verdict["findings"][0]["reason"]
    )


@pytest.mark.parametrize("sizes", [(2, 2), (5, 2), (16, 16), (20, 12), (28, 4), (8, 8, 8, 8)])
def test_links_across_a_switch_are_no_fault_and_hide_none(sizes):
    speed, nodes = switched(*sizes), sum(sizes)
    assert judge(links(nodes, speed))["verdict"] == "pass"
    last = nodes - 1
    bad_nic = links(nodes, lambda a, b: 15 if last in (a, b) else speed(a, b))
    if sizes[-1] > 2:
        assert blamed(judge(bad_nic)) == [("node", name(last), None)]
    for pair in [(0, last), (0, 1)] if nodes > 7 else []:
        rows = links(nodes, lambda a, b: speed(a, b) * (0.85 if {a, b} == set(pair) else 1))
        verdict = judge(rows)
        assert blamed(verdict) == [("link", name(pair[0]), name(pair[1]))] or blamed(verdict) == [
            ("link", name(pair[1]), name(pair[0]))
        ]
        assert verdict["failed_hosts"] == []


def test_a_slow_uplink_between_two_of_four_switches_is_a_warning():
    verdict = judge(links(32, lambda a, b: 20 if {a // 8, b // 8} == {0, 3} else 45))
    assert verdict["verdict"] == "pass" and blamed(verdict, "warn") == [("fleet", None, None)]


def test_a_new_partner_tells_which_end_of_a_slow_pair_is_bad():
    def speed(a, b):
        return 20 if 5 in (a, b) else 45

    rows = links(8, speed, [(a, (a + 4) % 8) for a in range(8)])
    assert [one[0] for one in blamed(judge(rows))] == ["link"]
    rows += links(8, speed, list(permutations([0, 1, 2, 5], 2)), attempt=1)
    assert blamed(judge(rows)) == [("node", "n005", None)]


def test_damage_on_many_links_of_one_node_is_that_nodes():
    rows = links(6, lambda a, b: 45)
    for row in rows:
        if row["host"] == "n002" or (row["host"], row["peer_host"]) == ("n004", "n005"):
            row["status"] = "wrong"
    assert blamed(judge(rows)) == [("node", "n002", None), ("link", "n004", "n005")]


def test_gpus_are_compared_by_their_place_in_the_wiring():
    def rows(bad):
        return [
            {"host": name(n), "peer_host": name(n), "device": a, "peer_device": b}
            | {"benchmark": "level0.peer", "scope": "link", "link": "intra-node"}
            | {"value": (50 if (a - b) % 2 else 150) * (0.7 if {(n, a), (n, b)} & bad else 1)}
            for n in range(3)
            for a, b in permutations(range(4), 2)
        ]

    assert judge(rows(set()))["verdict"] == "pass"
    assert blamed(judge(rows({(1, 2)}))) == [("device", "n001", 2)]


@pytest.mark.parametrize("readings", [[8, 26, 7, 7], [26, 7, 7]])
def test_one_good_reading_does_not_outweigh_two_slow_ones_after_it(readings):
    rows = devices(changes={(3, 0): {"value": readings[0]}})
    for attempt, value in enumerate(readings[1:], 1):
        rows += [
            {"host": "n003", "device": d, "value": value, "attempt": attempt} for d in range(8)
        ]
    assert judge(rows)["failed_hosts"] == ["n003"]


@pytest.mark.parametrize("nodes, bad", [(3, 2), (8, 5), (32, 16), (32, 20)])
def test_a_fleet_whose_greater_part_is_slow_does_not_pass(nodes, bad):
    verdict = judge(devices(nodes, changes=dict.fromkeys(range(bad), 0.7)))
    assert verdict["passed_hosts"] == [name(node) for node in range(bad, nodes)]


@pytest.mark.parametrize("nodes", [4, 8])
def test_a_fabric_with_half_its_nics_bad_does_not_pass(nodes):
    verdict = judge(links(nodes, lambda a, b: 20 if min(a, b) < nodes // 2 else 45))
    assert verdict["passed_hosts"] == [name(node) for node in range(nodes // 2, nodes)]


def test_beyond_some_point_a_difference_is_not_by_design():
    assert judge(links(8, switched(4, 4, far=1)))["verdict"] == "inconclusive"
    assert judge(devices(4, changes={(n, 7): 0.3 for n in range(4)}))["verdict"] == "inconclusive"


@pytest.mark.parametrize(
    "sizes, rounds", [((32, 32), 8), ((48, 16), 4), ((32, 2), 8), ((8, 1), 40)]
)
def test_latency_across_switches_fails_nothing_however_few_pairs_met(sizes, rounds):
    nodes, generator, pairs = sum(sizes), random.Random(3), set()
    for _ in range(rounds):
        order = generator.sample(range(nodes), nodes)
        pairs |= {*zip(order[::2], order[1::2]), *zip(order[1::2], order[::2])}
    speed = switched(*sizes)
    latency = {"metric": "latency", "unit": "us", "better": "lower"}
    rows = links(nodes, lambda a, b: 70 / speed(a, b), sorted(pairs), **latency)
    assert judge(rows)["verdict"] == "pass"


def test_a_test_of_pairs_defers_to_the_switches_that_all_pairs_showed():
    pairs = [(a, (a + 4) % 8) for a in range(8)]
    rows = links(8, switched(6, 2)) + links(8, switched(6, 2), pairs, benchmark="pairs")
    assert judge(rows)["verdict"] == "pass"


def test_a_link_between_two_models_is_compared_with_its_like():
    ranks = [{"host": name(n), "device": 0, "device_name": "AB"[n > 2]} for n in range(12)]
    rows = links(12, lambda a, b: 23 if min(a, b) < 3 else 45)
    rows = [row | {"device_name": "AB"[row["host"] > "n002"]} for row in rows]
    assert judge(rows, ranks=ranks)["verdict"] == "pass"


def test_a_link_that_trains_down_in_the_burn_fails():
    width = {"metric": "pcie_width", "level": 16, "noise": 0}
    rows = devices(4) + devices(4, **width)
    rows += devices(4, params="duration=600", changes={(1, 1): 0.25}, **width)
    assert blamed(judge(rows)) == [("device", "n001", 1)]


@pytest.mark.parametrize(
    "trace, value, ruling",
    [("ecc_uncorrected", 2, "fail"), ("xid", 79, "fail"), ("xid", 31, "pass")],
)
def test_errors_count_in_a_case_that_was_skipped(trace, value, ruling):
    skipped = [
        row | {"rank": rank} for rank, row in enumerate(devices(1, benchmark="b", status="skipped"))
    ]
    series = [{"step": 1, "rank": 2, "host": "n000", "device": 2, "name": trace, "value": value}]
    verdict = judge(devices(1) + skipped, series=series)
    assert verdict["verdict"] == ruling and verdict["findings"][0]["device"] == 2


def test_a_time_of_zero_is_not_the_best_in_the_fleet():
    rows = devices(4, metric="time", better="lower", changes={(1, 1): 0})
    assert blamed(judge(rows)) == [("device", "n001", 1)]


def test_a_gpu_that_two_ranks_shared_is_not_failed_for_being_slow():
    ranks = [{"host": "n000", "device": device} for device in (0, 0, 1, 2, 3)]
    assert judge(devices(1, 4, changes={(0, 0): 0.5}), ranks=ranks)["verdict"] == "inconclusive"


def test_two_devices_that_are_each_slow_in_some_case_are_undecided():
    rows = devices(1, 2, changes={(0, 0): 0.5})
    rows += devices(1, 2, benchmark="other", changes={(0, 1): 0.5})
    assert judge(rows)["verdict"] == "inconclusive"


def test_an_unrelated_fault_hides_no_link():
    rows = links(8, lambda a, b: 20 if {a, b} == {2, 5} else 45)
    rows += [{"host": "n002", "device": 0, "metric": "host_ecc_uncorrected", "value": 1}]
    assert sorted(one[0] for one in blamed(judge(rows))) == ["link", "node"]


def test_odd_host_names_stay_text():
    odd = ["<b>", "=1+1", "a\x1b[31m"]
    rows = devices(changes={n: {"host": host, "value": 1} for n, host in enumerate(odd)})
    assert sorted(judge(rows)["failed_hosts"]) == sorted(odd)
    table = shakedown("check", "r.h5", code=1).stdout
    assert "<b>" in table and "\x1b" not in table


@needs_data
@pytest.mark.parametrize(
    "fleet, worst",
    [
        ("pagerank-longhorn", 0),
        ("bert-longhorn", 0),
        ("sgemm-longhorn", 1),
        ("resnet-ls6", 6),
        ("resnet-longhorn", 0),
    ],
)
def test_real_fleets_fail_their_slowest_gpus_and_none_within_five_percent(fleet, worst):
    path = DATA / "fleets" / f"{fleet}.csv"
    rows = sorted(csv.DictReader(path.open()), key=lambda row: -float(row["value"]))
    median = float(rows[len(rows) // 2]["value"])
    shakedown("import", path, "-o", "r.h5")
    failed = set(verdict_of("r.h5")["failed_hosts"])
    assert {row["host"] for row in rows[:worst]} <= failed
    assert failed <= {row["host"] for row in rows if float(row["value"]) > 1.05 * median}
