"""What submit asks of sbatch, and the scripts that it writes."""

# flake8: noqa: F811
import random
import shutil
from pathlib import Path

import pytest
from cluster import running_cluster, slurm  # noqa: F401
from conftest import PROGRAM, ROOT, execute, exported
from jobs import TRIVIAL, no_site_file, stand_ins, submit, without_slurm  # noqa: F401

NASTY = ["a b", "it's", 'a"b', "one\ntwo\r\n#SBATCH -N9", "$(touch pwned)", "`touch pwned`"]
NASTY += ["back\\", "~/x", "“é”", "-x", "done", "{0} %j", "#"]


def options_of(script):
    lines = [line[len("#SBATCH --") :] for line in script.splitlines() if line[:8] == "#SBATCH "]
    return dict((line.split("=", 1) + [True])[:2] for line in lines)


def asked(*arguments, **options):
    return options_of(submit("--dry-run", *arguments, **options).stdout)


def minutes(limit):
    days, _, clock = limit.rpartition("-")
    return int(days or 0) * 1440 + int(clock[:2]) * 60 + int(clock[3:5])


def cluster_of(*lines):
    return stand_ins(sinfo="cat <<'END'\n" + "\n".join(lines) + "\nEND", srun="exit 1")


def test_a_job_gets_whole_nodes_and_a_task_for_each_gpu(slurm):
    script = submit("--dry-run", "-N", "4", "--", "run").stdout
    wanted = {"nodes": "4", "gpus-per-node": "2", "ntasks-per-node": "2", "exclusive": True}
    assert options_of(script).items() >= wanted.items()
    assert options_of(script)["signal"].startswith("B:USR1@")
    assert "srun --mpi=pmi" in script and "gpus-per-task" not in script
    assert not slurm.jobs() and not list(Path().iterdir())

    on_cpus = asked("--", "run", "--backend", "cpu")
    assert on_cpus["ntasks-per-node"] == "1" and "gpus-per-node" not in on_cpus
    assert asked("--", "scale", "cg", "--mode", "weak", "--ranks", "1,6")["nodes"] == "3"


@pytest.mark.parametrize("option", ["--gpus-per-task=1", "--gpu-bind=closest"])
def test_binding_gpus_to_tasks_draws_a_warning(option):
    assert "NVLink" in submit("--dry-run", option, "--", "run", env=without_slurm()).stderr


def test_gpus_are_counted_by_type_and_else_once_the_job_runs():
    env = cluster_of(
        "a1|big*|2:00:00|idle|gpu:a100:4(S:0,1),gpu:t4:1,mps:100|ib,new|Unknown|none",
        "a2|big*|2:00:00|mixed|gpu:8|ib|Unknown|none",
        "c1|cpu|infinite|idle|(null)|(null)|Unknown|none",
    )
    assert asked("-w", "a1", "--", "run", env=env)["gpus-per-node"] == "5"
    assert asked("-C", "ib&new", "--", "run", env=env)["gpus-per-node"] == "5"
    assert asked("-w", "c1", "--", "run", env=env)["partition"] == "cpu"
    mixed = submit("--dry-run", "--", "run", env=env)
    assert "SLURM_GPUS_ON_NODE" in mixed.stdout and "nodes differ" in mixed.stderr
    long = submit("--dry-run", "--", "run", "burn", "--set", "duration=10000", env=env)
    assert options_of(long.stdout)["time"] == "02:00:00" and "partition allows" in long.stderr


def test_the_time_limit_follows_the_plan():
    def limit(*arguments):
        return minutes(asked("--gpus-per-node=8", *arguments, env=without_slurm())["time"])

    assert limit("--", "run", "stream") < limit("--", "run") < limit("--", "run", "--suite", "full")
    assert 1440 < limit("--", *TRIVIAL, "--set", "lasts=86400") < 1500
    assert 1440 < limit("--", "accept", "--soak", "24h") < 2 * 1440
    for typed, meant in {"90": 90, "2h": 120, "1-2": 1560, "1:02:03": 63, "5:30": 6}.items():
        assert limit("--time", typed, "--", "run") == meant


def test_other_options_reach_sbatch_and_outrank_ours():
    words = ["--qos", "high", "-Jmine", "--mem=4G", "--no-requeue", "-C", "ib", "--hold", "-A", "x"]
    options = asked(*words, "--reservation=r", "--", "run", env=without_slurm())
    wanted = {"qos": "high", "job-name": "mine", "mem": "4G", "constraint": "ib", "hold": True}
    assert options.items() >= (wanted | {"account": "x", "reservation": "r"}).items()
    assert "requeue" not in options


@pytest.mark.parametrize(
    "words, message",
    [
        ("-N 2", "after --"),
        ("run stream", "after --"),
        ("-- acept", "accept"),
        ("-- run strem", "stream"),
        ("-- run --sise tiny", "--size"),
        ("-- run spmv --input absent.mtx", "absent.mtx"),
        ("-- run --dry-run", "before --"),
        ("-- accept --least-effect some", "--least-effect"),
        ("-- accept --budget soon", "--budget"),
        ("-N 2 -- scale cg --mode weak --nodes 1,4", "needs 4 nodes"),
        ("-N many -- run", "--nodes"),
        ("--time soon -- run", "--time"),
        ("--part=gpu -- run", "--partition"),
        ("--array=1-4 -- run", "--each-node"),
        ("-p gpus -- run", "'gpu'"),
        ("-w n[3-6] -- run", "no node n[5-6]"),
        ("-w n1 -x n1 -- run", "excluded"),
        ("-w n[1-99999999999] -- run", "over 1000000 hosts"),
        ("-x a[1-9999]b[1-9999]c[1-9999] -- run", "over 1000000 hosts"),
        ("-w n[4-1] -- run", "backwards"),
        ("--each-node -N 2 -- run", "every node"),
        ("--group 0 -- run", "--group"),
        ("--no-such-option -- run", "unrecognized option"),
    ],
)
def test_a_mistake_never_reaches_the_queue(slurm, words, message):
    assert message in submit(*words.split(), code=2, timeout=30).stderr
    assert not slurm.jobs() and not list(Path().iterdir())


def test_a_job_that_would_wait_for_a_drained_node_is_refused(slurm):
    slurm.set_state("n2", "DRAIN", "bad fan")
    for nodes in ["--nodes=4", "--nodelist=n[1-2]"]:
        assert "n2 is drained (bad fan)" in submit(nodes, "--", "run", code=2).stderr
    assert asked("-w", "n[1-4]", "-x", "n2", "--", "run")["nodelist"] == "n[1,3-4]"


def random_host_list(draw):
    def numbers():
        first, width = draw.choice([0, 7, 95, 998]) + draw.randrange(3), draw.randrange(5)
        last = f"-{first + draw.randrange(6):0{width}}" if draw.random() < 0.7 else ""
        return f"{first:0{width}}{last}"

    def entry():
        stems = [draw.choice(["n", "gpu-", "r1c", "a.b"]) for _ in range(draw.randint(1, 3))]
        if draw.random() < 0.2:
            return stems[0] + draw.choice(["x", "9", "09", "010"])
        return "".join(
            f"{stem}[{','.join(numbers() for _ in range(draw.randint(1, 2)))}]" for stem in stems
        )

    return ",".join(entry() for _ in range(draw.randint(1, 4)))


def test_host_lists_agree_with_scontrol(slurm):
    def hosts(text):
        return slurm.ask("scontrol", "show", "hostnames", text).split()

    draw = random.Random(1)
    for _ in range(40):
        named, excluded = random_host_list(draw) + ",kept", random_host_list(draw)
        ours = asked("-w", named, "-x", excluded, "--", "run", "stream", env=without_slurm())
        left = set(hosts(named)) - set(hosts(excluded))
        assert sorted(hosts(ours["nodelist"])) == sorted(left), (named, excluded)
        assert int(ours["nodes"]) == len(left)


def test_hosts_may_be_in_a_file():
    Path("hosts").write_bytes(b"\xef\xbb\xbfn3 # new\r\n\r\nn[1-2]\r\n")
    for option in ["--nodelist=./hosts", "--nodefile=hosts"]:
        assert asked(option, "--", "run", env=without_slurm())["nodelist"] == "n[1-3]"


@pytest.mark.skipif(not shutil.which("shellcheck"), reason="shellcheck is not installed")
def test_scripts_pass_shellcheck():
    Path("site.toml").write_text("setup = ['source /etc/profile', 'module load cuda']")
    Path("plain.sh").write_text(submit("--dry-run", "--", "run", env=without_slurm()).stdout)
    for i, work in enumerate([["run"], ["accept"], ["scale", "cg", "--mode=weak"]]):
        for text in NASTY[i::3]:
            words = ["--comment=" + text, "--", *work, "--label=" + text, "--output=" + text]
            script = submit("--dry-run", "--site=site.toml", *words, "--force", env=without_slurm())
            Path(f"{NASTY.index(text)}.sh").write_text(script.stdout)
    execute(["shellcheck", *Path().glob("*.sh"), *ROOT.glob("slurm/*.sh")])


@pytest.mark.parametrize("text", NASTY)
def test_a_word_reaches_the_program_as_text(text):
    env = stand_ins(srun="printf '%s\\0' \"$@\" >arguments", sinfo="exit 1")
    script = submit("--dry-run", "--mpi=pmix", "--", "run", "--label=" + text, env=env).stdout
    Path("job.sh").write_text(script)
    execute(["bash", "job.sh"], env=env)
    words = Path("arguments").read_bytes().decode().split("\0")
    assert words[words.index(str(PROGRAM)) :][2:-2] in (["--label", text], ["--label=" + text])
    assert not Path("pwned").exists()


def test_words_stay_text_through_sbatch(slurm):
    text = " ".join(NASTY)
    folder = Path("it's %j \"$(touch pwned)\"\n")
    folder.mkdir()
    words = ["--comment", text, "--", *TRIVIAL, "--label", text, "-o", "a b.h5"]
    submit("--wait", *words, cwd=folder)
    assert exported(folder / "a b.h5")["runs"][0]["label"] == text
    assert "test.faulty" in (folder / "a b.job.log").read_text()
    job = (folder / "a b.job.id").read_text().strip()
    assert slurm.ask("squeue", "-h", "-tall", "-j", job, "-o", "%k") == text.replace("\r", "")
    assert not list(Path().rglob("pwned"))


def test_a_printed_script_can_be_submitted_by_hand(slurm):
    comment = "it's \"a\" \\ # $(b)"
    script = submit("--dry-run", "--comment", comment, "--", *TRIVIAL, "-o", "new/r.h5").stdout
    Path("job.sh").write_text(script)
    job = execute(["sbatch", "--parsable", "--hold", "job.sh"]).stdout.strip()
    assert slurm.ask("squeue", "-h", "-j", job, "-o", "%k") == comment


def test_the_site_file_gives_defaults_and_set_up():
    env = without_slurm() | {"SHAKEDOWN_SITE": ROOT / "tests/results/stored/v1.site.toml"}
    script = submit("--dry-run", "-A", "mine", "--", "run", env=env).stdout
    wanted = {"partition": "gpu", "account": "mine", "exclude": "n[07,09]", "constraint": "ib"}
    assert options_of(script).items() >= (wanted | {"ntasks-per-node": "8"}).items()
    assert script.index("module load cuda") < script.index("srun --mpi=pmi2")


def test_the_site_file_is_found_at_home(monkeypatch):
    monkeypatch.delenv("SHAKEDOWN_SITE")
    Path("shakedown").mkdir()
    Path("shakedown/site.toml").write_bytes(b"\xef\xbb\xbfAccount = 'a'\r\ngpus-per-node = 4\r\n")
    options = asked("--", "run", env=without_slurm() | {"XDG_CONFIG_HOME": Path.cwd()})
    assert (options["account"], options["gpus-per-node"]) == ("a", "4")


@pytest.mark.parametrize(
    "text, message",
    [
        ("partiton = 'gpu'", "partition"),
        ("time = 'soon'", "--time takes"),
        ("exclude = 'n[1-'", "host list"),
        ("sbatch = ['qos']", "no option of sbatch"),
        ("account = ['a', 'b']", "expected a number, or a text"),
        ("format_version = 2", "format_version is 2"),
    ],
)
def test_a_fault_in_the_site_file_is_named(text, message):
    Path("s.toml").write_text("\n" + text)
    errors = submit("--dry-run", "--site=s.toml", "--", "run", code=2, env=without_slurm()).stderr
    assert "s.toml:2: " in errors and message in errors
