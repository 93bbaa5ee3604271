"""The network as an ONNX file, which is how it is stored, and back."""

import io
import warnings

import numpy as np
import onnx
import torch
from onnx import numpy_helper

from cellpipe.base.version import __version__
from cellpipe.nets.cells.network import CellNet
from cellpipe.segment.cells.maps import INPUTS, STRIDE
from cellpipe.segment.cells.model import FORMAT_KEY, FORMAT_VERSION, CellModel

HALVED = ":half"  # ends the stored weights' names


def to_bytes(network: torch.nn.Module) -> bytes:
    """The file for `segment-cells --model`. It takes images of any size, and holds the weights under their names."""
    plain = CellNet()
    plain.load_state_dict(network.state_dict())
    file = io.BytesIO()
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # of the exporter that needs no more
        torch.onnx.export(
            plain,
            (torch.zeros(1, len(INPUTS), STRIDE, STRIDE),),
            file,  # type: ignore[arg-type]
            input_names=["channels"],
            output_names=["maps"],
            dynamic_axes={name: {2: "y", 3: "x"} for name in ("channels", "maps")},
            opset_version=17,
            keep_initializers_as_inputs=False,
            dynamo=False,
        )
    model = onnx.load_from_string(file.getvalue())
    _halve(model.graph)
    onnx.helper.set_model_props(model, {FORMAT_KEY: str(FORMAT_VERSION), "written_by": f"cellpipe {__version__}"})
    return model.SerializeToString()


def _halve(graph: onnx.GraphProto) -> None:
    """Store the weights in half precision, which halves the file. They are widened again as it loads."""
    for tensor in graph.initializer:
        name = tensor.name
        tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor).astype(np.float16), name + HALVED))
        graph.node.insert(0, onnx.helper.make_node("Cast", [name + HALVED], [name], to=onnx.TensorProto.FLOAT))


def network_of(model: CellModel) -> CellNet:
    """The same network in torch, to train it further or to run it on a GPU."""
    tensors = onnx.load_from_string(model.data).graph.initializer
    network = CellNet()
    network.load_state_dict(
        {each.name.removesuffix(HALVED): torch.tensor(numpy_helper.to_array(each)) for each in tensors}
    )
    return network
