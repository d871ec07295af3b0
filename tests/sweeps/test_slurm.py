"""The manual's batch script under a real Slurm, in namespaces whose only network is loopback."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest
from sweep_worlds import MISHAP_STEP, sweep, traces, until

from sealegs.sweeps.directory import read_status

PROGRAMS = ("slurmctld", "slurmd", "sbatch", "munged", "unshare", "nsenter", "ip")
pytestmark = pytest.mark.skipif(
    not all(map(shutil.which, PROGRAMS)) or os.geteuid() != 0,
    reason="it needs Slurm, MUNGE and the right to make namespaces",
)

CONFIGURATION = """\
ClusterName=trial
SlurmctldHost=localhost(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket={0}/munge,cred_expire=10
StateSaveLocation={0}/state
SlurmdSpoolDir={0}/spool
SlurmctldPidFile={0}/slurmctld.pid
SlurmdPidFile={0}/slurmd.pid
SlurmctldLogFile={0}/slurmctld.log
SlurmdLogFile={0}/slurmd.log
SlurmctldDebug=debug
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=sched_interval=2
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2
PartitionName=all Nodes=localhost Default=YES
"""
DAEMONS = """\
set -e
ip link set lo up
ip address add 127.0.0.2/8 dev lo  # with 127.0.0.1 alone, getaddrinfo sees no IPv4
hostname localhost
munged --force --origin=127.0.0.1 --socket="$PWD/munge" --key-file="$PWD/key" \
    --log-file="$PWD/munged.log" --pid-file="$PWD/munged.pid" --seed-file="$PWD/seed"
slurmctld
slurmd
exec sleep infinity
"""


@pytest.fixture
def slurm(command_environment):
    """Runs a Slurm command. Its `log` is the controller's."""
    with tempfile.TemporaryDirectory() as name:  # a socket's path must be short
        folder = Path(name)
        (folder / "slurm.conf").write_text(CONFIGURATION.format(folder))
        (folder / "key").write_bytes(os.urandom(128))
        (folder / "key").chmod(0o600)
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        environment = command_environment | {"SLURM_CONF": f"{folder}/slurm.conf", "PATH": path}
        confined = ["unshare", "--net", "--uts", "--pid", "--mount-proc", "--kill-child"]
        daemons = subprocess.Popen([*confined, "sh", "-c", DAEMONS], cwd=folder, env=environment)

        def call(*command):
            inside = ["nsenter", "--target", str(daemons.pid), "--net", "--uts"]
            return subprocess.check_output([*inside, *command], env=environment, text=True)

        try:
            until(lambda: (folder / "slurmd.pid").exists() or daemons.poll() is not None)
            assert daemons.poll() is None
            until(lambda: "idle" in call("sinfo"))
            call.log = folder / "slurmctld.log"
            yield call
        finally:
            daemons.kill()
            daemons.wait()


def test_jobs_are_requeued_at_their_limit_and_while_their_source_runs(slurm, repository, unbroken):
    manual = (repository / "docs" / "sweeps.md").read_text()
    Path("job.sh").write_text(re.search(r"#!/bin/bash.*?(?=```)", manual, re.DOTALL)[0])
    families = {"random": {}, "later": {"run": {"start_from": "out/random"}}}
    Path("study.yaml").write_text(json.dumps(sweep([0], families=families)))
    Path("trap-0").write_text("pause")
    job = slurm("sbatch", "--parsable", "--array=0-1", "job.sh").strip()

    def said(task):
        file = Path(f"slurm-{job}_{task}.out")
        return file.read_text() if file.exists() else ""

    until(Path("paused").exists)
    until(lambda: "starts from random-seed0, which has not finished" in said(1))
    slurm("scontrol", "update", f"JobId={job}_0", "EndTime=now+125")
    until(lambda: "warning signal 10" in slurm.log.read_text())
    slurm("scontrol", "update", f"JobId={job}_0", "TimeLimit=60")
    Path("paused").unlink()
    until(lambda: time.sleep(1) or not slurm("squeue", "--noheader"), 400)

    assert "SIGUSR1 stopped the sweep" in said(0)
    assert int(re.search(r"Resuming random-seed0 at step (\d+)", said(0))[1]) >= MISHAP_STEP
    assert [cell.state for cell in read_status(Path("out"))] == ["finished"] * 2
    assert traces("out")["random-seed0"] == unbroken["random-seed0"]
