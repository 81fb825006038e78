"""A private Slurm of four nodes, n1 to n4, on loopback. Each has 4 CPUs and 2 stand-in GPUs.

A test module imports both fixtures, and its tests ask for `slurm`.
"""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest
from conftest import execute, wait_for

NODES = ["n1", "n2", "n3", "n4"]
SEARCH_PATH = os.environ["PATH"] + ":/usr/sbin"
PATIENCE = 120


def free_ports(count):
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.socket()) for _ in range(count)]
        for one in sockets:
            one.bind(("127.0.0.1", 0))
        return [one.getsockname()[1] for one in sockets]


def configuration(folder):
    host = socket.gethostname().split(".")[0]
    controller, *ports = free_ports(1 + len(NODES))
    settings = {
        "ClusterName": "private",
        "SlurmctldHost": f"{host}(127.0.0.1)",
        "SlurmctldPort": controller,
        "CommunicationParameters": "NoCtldInAddrAny,NoInAddrAny",
        "AuthInfo": f"socket={folder}/munge.socket",
        "StateSaveLocation": folder / "state",
        "SlurmctldPidFile": folder / "controller.pid",
        "SlurmctldLogFile": folder / "controller.log",
        "SlurmdSpoolDir": folder / "%n/spool",
        "SlurmdPidFile": folder / "%n/pid",
        "SlurmdLogFile": folder / "%n/log",
        "TmpFS": folder / "%n",
        # No cgroups, which a container may not have.
        "ProctrackType": "proctrack/linuxproc",
        "TaskPlugin": "task/none",
        "SelectType": "select/cons_tres",
        "SelectTypeParameters": "CR_CPU",
        "GresTypes": "gpu",
        # The nodes are what this file says, whatever the machine has.
        "SlurmdParameters": "config_overrides",
        "SchedulerParameters": "batch_sched_delay=0,sched_min_interval=0,sched_interval=1",
        "MessageTimeout": 30,
        "KillWait": 10,
        "ReturnToService": 0,
        "MailProg": "/bin/true",
    }
    lines = [f"{key}={value}" for key, value in settings.items()]
    lines += [
        f"NodeName={node} NodeHostname={host} NodeAddr=127.0.0.1 Port={port}"
        " CPUs=4 RealMemory=2000 Gres=gpu:2"
        for node, port in zip(NODES, ports)
    ]
    return "\n".join([*lines, "PartitionName=gpu Nodes=ALL Default=YES", ""])


class Cluster:
    def __init__(self, folder):
        self.folder = folder
        self.conf = folder / "slurm.conf"
        self.environment = {"PATH": SEARCH_PATH, "SLURM_CONF": str(self.conf)}
        self.daemons = {}

    def ask(self, *words):
        """What a Slurm command prints."""
        return execute(words, env=self.environment).stdout.strip()

    def states(self):
        """Such as {"n1": "idle", "n2": "drained"}."""
        lines = self.ask("sinfo", "-h", "-N", "-o", "%N %T").splitlines()
        return dict(line.split() for line in lines)

    def reason(self, node):
        return self.ask("sinfo", "-h", "-N", "-n", node, "-o", "%E")

    def set_state(self, nodes, state, reason="a test"):
        self.ask("scontrol", "update", f"NodeName={nodes}", f"State={state}", f"Reason={reason}")

    def jobs(self):
        """The ids of those that have not ended."""
        return self.ask("squeue", "-h", "-o", "%A").split()

    def kill_node(self, node, tell_controller=True):
        """As a power cut would. Left alone, the controller takes minutes to notice."""
        self.stop_daemon(node)
        self.kill_processes(node)
        if tell_controller:
            self.set_state(node, "DOWN", "Not responding")

    def start(self):
        folder = self.folder
        self.conf.write_text(configuration(folder))
        for index in range(2):
            (folder / f"gpu{index}").symlink_to("/dev/null")
        (folder / "gres.conf").write_text(f"Name=gpu File={folder}/gpu[0-1]\n")
        (folder / "munge.key").touch(0o600)
        (folder / "munge.key").write_bytes(os.urandom(64))
        files = [f"--{kind}-file={folder}/munge.{kind}" for kind in ["key", "pid", "seed"]]
        self.start_daemon("munge", "munged", "-F", "-f", f"--socket={folder}/munge.socket", *files)
        wait_for((folder / "munge.socket").exists, PATIENCE)
        self.start_daemon("controller", "slurmctld", "-D", "-c")
        for node in NODES:
            self.start_node(node)
        self.wait_until_idle()

    def reset(self):
        """No jobs, and every node idle."""
        if jobs := self.jobs():
            execute(["scancel", *jobs], code=None, env=self.environment)
        for node in NODES:
            if node not in self.daemons:
                self.start_node(node)
        self.wait_until_idle()

    def stop(self):
        for name in reversed(list(self.daemons)):
            self.stop_daemon(name)
        for node in NODES:
            self.kill_processes(node)

    def start_node(self, node):
        shutil.rmtree(self.folder / node, ignore_errors=True)
        (self.folder / node / "spool").mkdir(parents=True)
        self.start_daemon(node, "slurmd", "-D", "-N", node)

    def wait_until_idle(self):
        def is_idle():
            for name, daemon in self.daemons.items():
                assert daemon.poll() is None, (self.folder / f"{name}.out").read_text()
            states = self.states()
            for node, state in states.items():
                if state.startswith(("down", "drain", "fail")):
                    resume = ["scontrol", "update", f"NodeName={node}", "State=RESUME"]
                    execute(resume, code=None, env=self.environment)
            return set(states.values()) == {"idle"} and not self.jobs()

        wait_for(is_idle, PATIENCE)

    def start_daemon(self, name, *words):
        """It dies with the tests, however they end."""
        with open(self.folder / f"{name}.out", "a") as output:
            self.daemons[name] = subprocess.Popen(
                ["setpriv", "--pdeathsig", "KILL", *words],
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )

    def stop_daemon(self, name):
        daemon = self.daemons.pop(name)
        daemon.kill()
        daemon.wait()

    def kill_processes(self, node):
        """The step daemons, which hold this node's log open, and the tasks that they started."""
        log = str(self.folder / node / "log")
        marks = {f"SLURM_CONF={self.conf}".encode(), f"SLURMD_NODENAME={node}".encode()}
        steps, tasks = [], []
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if (process / "comm").read_text() == "slurmstepd\n":
                    if log in map(os.path.realpath, (process / "fd").iterdir()):
                        steps.append(int(process.name))
                elif marks <= set((process / "environ").read_bytes().split(b"\0")):
                    tasks.append(int(process.name))
        for pid in steps + tasks:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)


@pytest.fixture(scope="module")
def running_cluster():
    for program in ["munged", "slurmctld", "slurmd", "sbatch", "setpriv"]:
        if not shutil.which(program, path=SEARCH_PATH):
            pytest.skip(f"{program} is not installed")
    if os.geteuid() != 0:
        pytest.skip("Slurm's daemons need root")
    # The path of a socket must be short.
    with tempfile.TemporaryDirectory(prefix="slurm", dir="/tmp") as folder:
        cluster = Cluster(Path(folder))
        try:
            cluster.start()
            yield cluster
        finally:
            cluster.stop()


@pytest.fixture
def slurm(running_cluster, scratch_folder, monkeypatch):
    """The idle cluster, which is then the only one that Slurm's commands can reach."""
    running_cluster.reset()
    for name in list(os.environ):
        if name.startswith(("SBATCH_", "SRUN_", "SALLOC_", "SINFO_", "SQUEUE_", "SCANCEL_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("SLURM_CONF", str(running_cluster.conf))
    # The nodes are one machine, where Open MPI's shared memory would collide.
    monkeypatch.setenv("OMPI_MCA_btl", "self,tcp")
    monkeypatch.setenv("OMPI_MCA_mpi_yield_when_idle", "1")
    return running_cluster
