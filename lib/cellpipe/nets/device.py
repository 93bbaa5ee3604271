"""Where the networks run, and what to say when they cannot."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from cellpipe.base.errors import InputError

BFLOAT16_CAPABILITY = (8, 0)  # Ampere, the first GPUs with bfloat16 in hardware
OLDEST_DRIVER = {"12": 525, "13": 580}  # NVIDIA's Linux driver for each major version of CUDA


def choose_device(name: str, workers: int) -> torch.device:
    """The device called `name`, after a check that it works.

    Parameters
    ----------
    name
        "cpu", "cuda" or "cuda:N"; "auto" is a GPU if there is one. A GPU that torch sees but cannot use is refused
        even then, since the job would take days on the CPU beside it.
    workers
        The threads that torch uses on the CPU.

    Examples
    --------
    >>> choose_device("cpu", 1)
    device(type='cpu')
    """
    torch.set_num_threads(workers)
    if name == "cpu":
        return torch.device(name)
    with warnings.catch_warnings(action="ignore"):  # torch's own would be a second message for the same cause
        gpus = torch.cuda.device_count()
        if name == "auto":
            name = "cuda" if gpus else "cpu"
        if name == "cpu":
            return torch.device(name)
        kind, _, number = name.partition(":")
        if kind != "cuda" or (number or "0") not in map(str, range(gpus)):
            raise InputError(f"--device {name}: torch sees {gpus} GPUs; give cpu, cuda or cuda:N")
        _try_gpu(name)
    torch.backends.cudnn.benchmark = True
    return torch.device(name)


def _try_gpu(name: str) -> None:
    """Run one kernel. Counting the GPUs succeeds even where their driver or their chip is too old for this torch."""
    try:
        torch.ones(1, device=name).sum().item()
    except RuntimeError as error:
        cause = str(error).partition("\n")[0].partition(". ")[0]
        remedy = "check that the GPU is free and that this torch is built for it"
        if "driver" in cause.lower():
            driver = OLDEST_DRIVER.get(str(torch.version.cuda).partition(".")[0])
            needed = f"NVIDIA driver {driver} or later" if driver else "a newer NVIDIA driver"
            remedy = f"use a node with {needed}, or a torch built for an older CUDA"
        raise InputError(
            f"torch for CUDA {torch.version.cuda} cannot use the GPU ({cause}); {remedy}, or add --device cpu"
        ) from None


def mixed_precision(device: torch.device) -> torch.autocast:
    """bfloat16 on the GPUs that have it in hardware."""
    fast = device.type == "cuda" and torch.cuda.get_device_capability(device) >= BFLOAT16_CAPABILITY
    return torch.autocast("cuda" if fast else "cpu", torch.bfloat16, enabled=fast)


def is_out_of_memory(error: RuntimeError) -> bool:
    """Whether torch failed for lack of memory. Only its GPU allocator has an exception of its own for that."""
    signs = ("out of memory", "can't allocate memory", "ALLOC_FAILED")
    return isinstance(error, torch.OutOfMemoryError) or any(sign in str(error) for sign in signs)


@contextmanager
def memory_explained(remedy: str) -> Iterator[None]:
    """Turn torch's lack of memory into one line that ends with a `remedy`."""
    try:
        yield
    except RuntimeError as error:
        if not is_out_of_memory(error):
            raise
        raise InputError(f"the network ran out of memory; {remedy}") from None
