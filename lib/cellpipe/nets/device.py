"""Where the networks run."""

import torch

from cellpipe.base.errors import InputError


def choose_device(name: str, workers: int) -> torch.device:
    """The device called `name`; "auto" is a GPU if there is one. The CPU uses `workers` threads."""
    torch.set_num_threads(workers)
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    kind, _, number = name.partition(":")
    if name != "cpu" and not (kind == "cuda" and (number or "0") in map(str, range(torch.cuda.device_count()))):
        raise InputError(f"--device {name}: torch sees {torch.cuda.device_count()} GPUs; give cpu, cuda or cuda:N")
    torch.backends.cudnn.benchmark = True
    return torch.device(name)


def mixed_precision(device: torch.device) -> torch.autocast:
    """bfloat16 on the GPUs that have it in hardware."""
    fast = device.type == "cuda" and torch.cuda.get_device_capability(device) >= (8, 0)
    return torch.autocast(device.type, torch.bfloat16, enabled=fast)
