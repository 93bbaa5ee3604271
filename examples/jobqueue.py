"""Run a command on Dask workers that are Slurm jobs:  python jobqueue.py sweep-errors 01_GT -o sweep"""

import subprocess
import sys

from dask_jobqueue import SLURMCluster

with SLURMCluster(cores=1, memory="2GB", walltime="01:00:00", scheduler_options={"dashboard_address": None}) as cluster:
    cluster.scale(jobs=2)
    cluster.wait_for_workers(1)  # for however long the jobs queue
    sys.exit(subprocess.call([*sys.argv[1:], "--scheduler", cluster.scheduler_address]))
