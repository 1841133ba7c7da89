"""Write the tuned encoder as it is served."""

from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from onnxruntime.quantization import quantize_dynamic

from .graphs import export_graph
from .tunable import TunableEncoder, base_tokenizer


def export_encoder(encoder: TunableEncoder, folder: Path) -> None:
    """Write the encoder in int8, with its tokenizer."""
    with TemporaryDirectory() as temporary:
        full = Path(temporary) / "encoder.onnx"
        export_graph(
            encoder, {"ids": torch.tensor([[101, 2054, 102]])}, ["vector", "meaning"], full, free_axis=1
        )
        # Seven-bit weights cannot overflow AVX2's 16-bit sums, so processors with and without VNNI agree.
        quantize_dynamic(full, folder / "encoder.onnx", per_channel=True, reduce_range=True)
    base_tokenizer().save(str(folder / "tokenizer.json"), pretty=False)
