"""Dask workers as Slurm jobs."""

import math
import shlex
import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dask_jobqueue import SLURMCluster
from dask_jobqueue.slurm import SLURMJob

from doe.errors import InputError


def job_settings(slurm: Mapping[str, Any], threads: int, runs_at_once: int) -> dict[str, Any]:
    minutes = math.ceil(slurm["walltime"] / 60)
    gpus = [f"--gres=gpu:{slurm['gpus']}"] if slurm["gpus"] else []
    return {
        "job_name": "doe",
        "queue": slurm.get("partition"),
        "account": slurm.get("account"),
        "interface": slurm.get("interface"),
        "walltime": f"{minutes // 60:02}:{minutes % 60:02}:00",
        "memory": slurm["memory"],
        "processes": 1,
        "cores": runs_at_once,
        "job_cpu": runs_at_once * threads,
        "python": shlex.quote(sys.executable),
        "job_extra_directives": gpus + slurm["options"],
        "job_script_prologue": slurm["setup"],
        "worker_extra_args": ["--no-dashboard"],
    }


def start_cluster(settings: Mapping[str, Any], logs: Path) -> Any:
    if not shutil.which("sbatch"):
        raise InputError("the design has a 'slurm' section, but no sbatch is here. Add --local?")
    # Dask would log a rejected job and wait for ever, so ask Slurm first.
    try:
        script = SLURMJob("tcp://scheduler", name="check", **settings).job_script()
    except ValueError as error:
        raise InputError(f"slurm: {error}") from None
    trial = subprocess.run(["sbatch", "--test-only"], input=script, capture_output=True, text=True)
    if trial.returncode:
        raise InputError(f"Slurm refuses these jobs: {trial.stderr.strip()}")
    logs.mkdir(parents=True, exist_ok=True)
    try:
        return SLURMCluster(
            **settings,
            log_directory=str(logs),
            # Without TLS, anyone on the cluster's network could run code as this user.
            security=True,
            shared_temp_directory=str(Path.cwd()),
            scheduler_options={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        )
    except (ImportError, RuntimeError, ValueError) as error:
        raise InputError(f"slurm: {error}") from None
