"""A job's share of a node, and Dask clusters that are not as they should be."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from cellpipe import InputError
from cellpipe.base import cores, remote
from cellpipe.base.parallel import connected, ordered_map
from cellpipe.base.scratch import cache_folder


@pytest.mark.parametrize(
    ("variables", "granted"),
    [
        ({"LSB_DJOB_NUMPROC": "3"}, 3),
        ({"LSB_DJOB_NUMPROC": "6", "LSB_MCPU_HOSTS": "node1 4 node2 2 "}, 4),
        ({"PBS_NUM_PPN": "5"}, 5),
        ({"NSLOTS": "many"}, 64),
    ],
)
def test_a_schedulers_grant_is_kept_to(monkeypatch, variables, granted):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64))
    monkeypatch.setattr(cores, "cgroup_quotas", list)
    monkeypatch.setattr(os, "environ", variables)
    assert cores.allotted_cores() == granted


@pytest.mark.parametrize(
    ("member", "mounted", "files", "quotas"),
    [
        (
            "0::/jobs/7/step",
            "/ {} rw - cgroup2 none rw",
            {"jobs/7/cpu.max": "250000 100000", "jobs/7/step/cpu.max": "max 100000"},
            [3],
        ),
        ("0::/", "/ {} rw - cgroup2 none rw", {"cpu.max": "50000 100000"}, [1]),
        (
            "3:cpuset:/other\n2:cpu,cpuacct:/jobs/7",
            "/ {} rw - cgroup cgroup rw,cpu,cpuacct",
            {
                "jobs/7/cpu.cfs_quota_us": "200000",
                "jobs/7/cpu.cfs_period_us": "100000",
                "cpu.cfs_quota_us": "-1",
                "cpu.cfs_period_us": "100000",
            },
            [2],
        ),
        (
            "2:cpu:/docker/ab",
            "/docker/ab {} rw - cgroup cgroup rw,cpu",
            {"cpu.cfs_quota_us": "400000", "cpu.cfs_period_us": "100000"},
            [4],
        ),
    ],
    ids=["nested v2", "v2 in a container", "v1", "v1 in a container"],
)
def test_cgroup_quotas_are_found(tmp_path, member, mounted, files, quotas):
    Path("cgroup").write_text(member + "\n")
    Path("mountinfo").write_text(
        f"20 1 8:1 / / rw - ext4 /dev/sda1 rw\n30 20 0:26 {mounted.format(tmp_path / 'sys')}\n"
    )
    for name, text in files.items():
        Path("sys", name).parent.mkdir(parents=True, exist_ok=True)
        Path("sys", name).write_text(text + "\n")
    assert list(cores.cgroup_quotas(tmp_path)) == quotas
    assert list(cores.cgroup_quotas(tmp_path / "no such system")) == []


def test_a_system_without_user_ids_or_fork_has_a_cache_and_workers(monkeypatch, tmp_path):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.delattr(os, "getuid")
    monkeypatch.delattr(os, "fork")
    assert Path(cache_folder()).parent == tmp_path
    with connected(None, 2, processes=True) as workers:
        assert list(ordered_map(lambda x: -x, [1, 2], workers)) == [-1, -2]


# A scheduler that cannot import cellpipe. A line on its input starts a worker beside it, which cannot either.
BARE_SCHEDULER = """
import asyncio, sys
sys.modules["cellpipe"] = None
from distributed import Scheduler, Worker

async def main():
    async with Scheduler(host="127.0.0.1", port=0, dashboard=False, dashboard_address="127.0.0.1:0") as scheduler:
        print(scheduler.address, flush=True)
        await asyncio.to_thread(sys.stdin.readline)
        async with Worker(scheduler.address, host="127.0.0.1", nthreads=1, dashboard_address="127.0.0.1:0"):
            await asyncio.to_thread(sys.stdin.readline)

asyncio.run(main())
"""


def test_a_scheduler_needs_no_cellpipe_and_missing_or_bare_workers_are_named(monkeypatch):
    from distributed import Worker

    monkeypatch.setattr(remote, "LOOK_EVERY", 0.05)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", BARE_SCHEDULER], text=True, **pipes) as server:
        address = server.stdout.readline().strip()
        said = []
        with connected(address, 1, say=said.append) as workers:
            with monkeypatch.context() as impatient, pytest.raises(InputError, match="no worker came"):
                impatient.setattr(remote, "LONGEST_WAIT", 1.0)
                list(ordered_map(abs, [-1], workers))
            assert len(said) == 1 and "has no workers" in said[0]

            async def with_a_good_worker():
                return await Worker(address, host="127.0.0.1", nthreads=1, dashboard_address="127.0.0.1:0")

            client = workers.size.__self__.client
            worker = client.sync(with_a_good_worker)
            assert list(ordered_map(abs, [-1, -2], workers)) == [1, 2]
            client.sync(worker.close)

            print(file=server.stdin, flush=True)
            with pytest.raises(InputError, match="start the workers from an installation of cellpipe"):
                list(ordered_map(abs, [-1], workers))

            server.kill()
            with pytest.raises(InputError, match="the scheduler is gone"):
                list(ordered_map(abs, [-1], workers))
