"""How many of a machine's cores belong to this job."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

GRANTS = (
    "SLURM_CPUS_PER_TASK",
    "SLURM_CPUS_ON_NODE",
    "NCPUS",  # PBS Pro and OpenPBS
    "PBS_NUM_PPN",  # Torque
    "NSLOTS",  # Grid Engine
    "LSB_DJOB_NUMPROC",  # LSF, over all of the job's hosts
)


def allotted_cores() -> int:
    """The cores this job may use: the least of its affinity mask, its scheduler's grant and its cgroups' quotas."""
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, min([usable, *scheduler_grants(), *cgroup_quotas()]))


def scheduler_grants() -> list[int]:
    """The numbers of cores that a batch scheduler states in the environment."""
    grants = [os.environ.get(name, "") for name in GRANTS]
    # LSF lists "node1 4 node2 2", and runs the job's script on the first of them.
    grants += os.environ.get("LSB_MCPU_HOSTS", "").split()[1:2]
    return [int(grant) for grant in grants if grant.isdecimal()]


def cgroup_quotas(process: Path = Path("/proc/self")) -> Iterator[int]:
    """The CPU quotas, in whole cores, of a process's cgroup and of all above it, in version 1 or 2."""
    with suppress(OSError):  # not Linux
        for folder in _cgroup_folders(process):
            with suppress(OSError, ValueError):  # no quota there: the file is absent, or says "max"
                if (folder / "cpu.max").exists():
                    quota, period = (folder / "cpu.max").read_text().split()
                else:
                    quota = (folder / "cpu.cfs_quota_us").read_text()
                    period = (folder / "cpu.cfs_period_us").read_text()
                if int(quota) > 0:
                    yield math.ceil(int(quota) / int(period))


def _cgroup_folders(process: Path) -> Iterator[Path]:
    """The folders of the cgroups that govern a process's CPU time, as far up as they are mounted."""
    own_group = {}  # by the type of file system
    for line in (process / "cgroup").read_text(errors="replace").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers:
            own_group["cgroup2"] = PurePosixPath(path)
        elif "cpu" in controllers.split(","):
            own_group["cgroup"] = PurePosixPath(path)

    for line in (process / "mountinfo").read_text(errors="replace").splitlines():
        mount, _, file_system = line.partition(" - ")
        kind, *_, options = file_system.split()
        if kind not in own_group or (kind == "cgroup" and "cpu" not in options.split(",")):
            continue
        mounted_group, mount_point = mount.split()[3:5]
        # A container may have its own cgroup at the mount point, under a name that only the host knows.
        below = PurePosixPath()
        if own_group[kind].is_relative_to(mounted_group):
            below = own_group[kind].relative_to(mounted_group)
        for group in (below, *below.parents):
            yield Path(mount_point, group)
