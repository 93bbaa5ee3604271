"""The networks, and the training, sampling, augmentation and tiling that they share. Only this package needs torch."""

from importlib.util import find_spec

from cellpipe.base.errors import InputError

if find_spec("torch") is None:
    raise InputError("this needs PyTorch; install it with: pip install torch onnx")
