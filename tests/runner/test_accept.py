"""`accept` on this machine, and on hosts in network namespaces."""

import csv
import json
import shlex
import signal
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from conftest import BUILD, FAULTS, command, execute, exported, shakedown, stand_in_gpus, wait_for
from fleets import verdict_of

# On a busy machine, only a throttled link is sure to stand out from the noise.
LENIENT = ["--least-effect", "1000%"]
ON_EMULATOR = ["accept", "--backend", "emu", "--size", "tiny", "--budget", "3s", "-o", "out"]
TWO_GPUS = {"SHAKEDOWN_EMU_DEVICES": 2}
STREAM = 'benchmark = "level0.stream"\nsize = "tiny"\nset = { kernel = "copy" }'


def suite(*cases):
    Path("suite.toml").write_text("".join(f"[[case]]\n{case}\n" for case in cases))
    return ["--suite", "suite.toml", *FAULTS]


def faulty(settings, benchmark="test.faulty"):
    return f'benchmark = "{benchmark}"\nset = {{ {settings} }}'


def verdict():
    return json.loads(Path("out/verdict.json").read_text())


def blockers():
    return " ".join(gap["reason"] for gap in verdict()["untested"] if gap["blocks_pass"])


def cases_run(attempt=0):
    return Counter(
        (row["host"], row["device"], row["backend"], row["benchmark"], json.dumps(row["params"]))
        for row in exported("out/run.h5")["measurements"]
        if row["metric"] == "time" and row["attempt"] == attempt
    )


def test_one_machine_goes_through_every_stage_and_its_file_gives_the_same_verdict():
    shakedown(*ON_EMULATOR, *LENIENT, env=TWO_GPUS)
    ran = [case[2:4] for case in cases_run()]
    assert list(dict.fromkeys(ran)) == [
        *(("emu", name) for name in ["level0.memtest", "level0.stream", "level1.gemm"]),
        *(("emu", name) for name in ["level0.bus", "level0.peer"]),
        *(("cpu", name) for name in ["level0.memtest", "level0.stream", "level1.gemm"]),
        ("emu", "parallel.collectives"),
        ("emu", "level0.burn"),
    ]
    assert verdict() == verdict_of("out/run.h5", *LENIENT)
    assert Path("out/failed_hosts.txt").read_text() == ""
    assert "PASS" in Path("out/report.html").read_text()
    assert "--resume" in shakedown(*ON_EMULATOR, code=2).stderr


def test_a_failed_node_runs_no_more_and_its_evidence_repeats_the_fault():
    env = stand_in_gpus({"serial": "A1"}, {"serial": "=B2", "ecc_corrected": "0 +1"})
    env["SHAKEDOWN_FAULTY"] = "0000:a1:00.0"
    cases = suite(STREAM, faulty('fault = "wrong"'), 'benchmark = "level0.burn"')
    shakedown(*ON_EMULATOR, *cases, *LENIENT, env=env, code=1)
    assert "level0.burn" not in {case[3] for case in cases_run()}
    [host] = Path("out/failed_hosts.txt").read_text().split()
    evidence = Path("out/evidence") / host
    assert "1,gpu,serial,'=B2" in (evidence / "inventory.csv").read_text()
    assert "ecc_corrected" in (evidence / "errors.csv").read_text()
    reading = next(csv.DictReader((evidence / "readings.csv").open()))
    assert float(reading["value"]) > 0 and float(reading["peers_median"]) > 0
    words = shlex.split((evidence / "repeat.sh").read_text(), comments=True)
    assert "device 1" in shakedown(*words[1:], env=env, code=1).stdout


def test_a_required_case_that_is_skipped_is_inconclusive():
    vendor = 'benchmark = "level1.gemm"\nset = { variant = "vendor" }'
    shakedown(*ON_EMULATOR, *suite(STREAM, vendor), *LENIENT, env=TWO_GPUS, code=3)
    assert "level1.gemm is required" in blockers()
    options = [*suite(STREAM, vendor), *LENIENT, "--resume", "--allow-skips"]
    shakedown(*ON_EMULATOR, *options, env=TWO_GPUS)


def test_a_small_budget_shortens_cases_and_drops_none():
    def planned(budget):
        lines = shakedown("accept", "--dry-run", "--budget", budget).stdout.splitlines()
        return {
            word for line in lines for word in line.split() if "." in word and "=" not in word
        }, lines

    (short, short_lines), (long, long_lines) = planned("10s"), planned("1h")
    assert short == long and "parallel.links" in short
    assert "duration=3," in short_lines[-1] and "part=2" in long_lines[-1]


def test_a_contract_adds_its_cases_and_a_miss_is_retested_before_it_fails():
    Path("contract.toml").write_text(
        '[[clause]]\nname = "Beyond reach"\nbenchmark = "level1.reduction"\n'
        'params = { precision = "fp32", variant = "native" }\nlimit = 1e6\nunit = "GB/s"\n'
    )
    options = [*suite(STREAM), "--contract", "contract.toml", *LENIENT]
    shakedown(*ON_EMULATOR, *options, env=TWO_GPUS, code=1)
    assert {case[3] for case in cases_run(attempt=1)} == {"level1.reduction"}
    assert [clause["verdict"] for clause in verdict()["contract"]] == ["fail"]
    assert Path("out/contract.csv").exists()


def test_after_a_signal_it_is_inconclusive_and_resumes_with_each_case_once():
    cases = suite(*(faulty(f"id = {i}, seconds = 0.3") for i in (1, 2, 3)))
    env = TWO_GPUS | {"SHAKEDOWN_TRACE": Path("trace").resolve()}
    job = subprocess.Popen(command(*ON_EMULATOR, *cases, *LENIENT, env=env))
    wait_for(lambda: Path("trace").exists() and "start 2" in Path("trace").read_text())
    job.send_signal(signal.SIGUSR1)
    assert job.wait(60) == 3 and "did not finish" in blockers()
    shakedown(*ON_EMULATOR, *cases, *LENIENT, "--resume", env=env)
    assert list(cases_run().values()) == [1] * 6
    assert exported("out/run.h5")["status"] == "complete"


@pytest.mark.parametrize(
    "options, words",
    [
        (["--soak", "soon"], "--soak takes"),
        (["--hosts", "n[1-"], "has no ]"),
        (["--hosts", "a,b", "--launcher", "no-such-launcher"], "cannot find"),
        (["--only", "elsewhere"], "names none"),
        (["--set", "colour=red"], "unknown parameter"),
    ],
)
def test_bad_usage_runs_nothing(options, words):
    assert words in shakedown(*ON_EMULATOR, *options, code=2).stderr
    assert not Path("out/verdict.json").exists()


def test_a_launcher_that_reaches_no_node_fails_none():
    shakedown(*ON_EMULATOR, "--hosts", "a,b", "--launcher", "false {hosts}", code=3)
    assert verdict()["inconclusive_hosts"] == ["a", "b"] and "code 1" in blockers()


def stand_in_launcher(script):
    """Each node is this machine under another name. The script runs first, with the name as $1."""
    Path("launch").write_text(f'#!/bin/sh\n{script}\nexport SLURMD_NODENAME=$1\nshift\nexec "$@"\n')
    Path("launch").chmod(0o755)
    return ["--launcher", "./launch {hosts}", *suite(STREAM), *LENIENT]


def test_a_launcher_that_fails_now_and_then_fails_no_node():
    script = "echo >> calls.$1; case $1$(wc -l < calls.$1) in b1|b3) exit 1; esac"
    shakedown(*ON_EMULATOR, "--hosts", "a,b", *stand_in_launcher(script))
    assert verdict()["passed_hosts"] == ["a", "b"]


def test_a_node_that_has_lost_all_its_gpus_is_not_tested_as_a_cpu_node():
    gpu = Path("sys/bus/pci/devices/0000:17:00.0")
    gpu.mkdir(parents=True)
    (gpu / "vendor").write_text("0x10de\n")
    (gpu / "class").write_text("0x030200\n")
    options = stand_in_launcher("[ $1 = c ] || export SHAKEDOWN_SYSFS=$PWD/sys")
    told = shakedown("accept", "--hosts", "a,b,c", "-o", "out", *options, code=1).stdout
    assert "c: it has no GPU on its bus" in told


def test_nodes_with_one_name_are_refused():
    options = stand_in_launcher('shift; set -- same "$@"')
    assert "both call" in shakedown(*ON_EMULATOR, "--hosts", "a,b", *options, code=2).stderr


LINKS = 'benchmark = "parallel.links"\nsize = "small"'


def accept_on(hosts, *options, code):
    launcher = shlex.join(map(str, hosts.mpirun))
    words = ["accept", "--backend", "cpu", "--budget", "10s", "--launcher", launcher, "-o", "out"]
    return execute(command(*words, *options), code, timeout=400)


def test_a_throttled_host_is_named_alone_after_a_retest_with_its_partners(hosts):
    hosts.configure(0, "tc", "qdisc add dev p3 root tbf rate 24mbit burst 128kb latency 50ms")
    accept_on(hosts, *suite(LINKS), "--least-effect", "80%", code=1)
    assert verdict()["failed_hosts"] == ["node3"]
    assert max(row["attempt"] for row in exported("out/run.h5")["measurements"]) > 0
    assert "mpirun" in Path("out/evidence/node3/repeat.sh").read_text()


def test_a_host_that_is_cut_off_costs_the_others_nothing(hosts):
    hosts.configure(0, "ip", "link set p2 down")
    accept_on(hosts, *suite(STREAM, LINKS), *LENIENT, code=1)
    assert verdict()["failed_hosts"] == ["10.78.0.2"]
    assert verdict()["passed_hosts"] == ["node1", "node3", "node4"]


def test_a_host_that_answers_the_launcher_but_not_its_peers_is_found(hosts):
    for peer in (1, 2, 3):
        hosts.configure(4, "ip", f"route add unreachable 10.78.0.{peer}")
        hosts.configure(peer, "ip", "route add unreachable 10.78.0.4")
    accept_on(hosts, *suite(STREAM, LINKS), *LENIENT, "--timeout", "5s", code=1)
    assert verdict()["failed_hosts"] == ["node4"] and len(verdict()["passed_hosts"]) == 3


def test_only_judges_some_and_a_soak_loads_the_fabric_beside_the_burn(hosts):
    options = ["--only", "node2", "--soak", "6s", "--size", "tiny"]
    accept_on(hosts, *suite(STREAM), *options, *LENIENT, code=0)
    assert verdict()["passed_hosts"] == ["node2"] and verdict()["inconclusive_hosts"] == []
    logs = {log: log.read_text() for log in Path("out/stages").glob("*.log")}
    [load] = [log for log, text in logs.items() if "parallel.bisection" in text][:1]
    burns = [log for log, text in logs.items() if "level0.burn" in text]
    assert len(burns) == 4
    began = load.with_suffix(".order").stat().st_mtime
    assert all(burn.stat().st_mtime > began for burn in burns)


def test_a_collective_that_one_node_spoils_is_narrowed_down_to_it(hosts):
    spoiler = f"export SICK_COLLECTIVES=flip LD_PRELOAD={BUILD}/lib/libsick_collectives.so"
    agent = Path("agent").read_text()
    Path("agent").write_text(agent.replace("; $*", f"; [ $number = 3 ] && {spoiler}; $*"))
    collective = 'benchmark = "parallel.collectives"\nsize = "tiny"\nset = { op = "allreduce" }'
    accept_on(hosts, *suite(STREAM, collective), *LENIENT, code=1)
    assert verdict()["failed_hosts"] == ["node3"] and len(verdict()["passed_hosts"]) == 3
