"""Writes all-MiniLM-L6-v2, with mean pooling and any batch and length, as minilm.pt2 and minilm.onnx: export.py DIR"""

import sys
from pathlib import Path

import torch
import transformers


class Embedder(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.bert = transformers.AutoModel.from_pretrained("sentence-transformers/all-MiniLM-L6-v2", add_pooling_layer=False)

    def forward(self, ids: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        states, weights = self.bert(ids, mask).last_hidden_state, mask.unsqueeze(-1).float()
        return (states * weights).sum(1) / weights.sum(1)


def main(folder: Path) -> None:
    model = Embedder().eval()
    inputs = (torch.randint(1000, 30000, (2, 16)), torch.tril(torch.ones(2, 16, dtype=torch.int64), 12))
    sizes = {0: torch.export.Dim("batch", max=256), 1: torch.export.Dim("length", max=512)}
    torch.export.save(torch.export.export(model, inputs, dynamic_shapes=(sizes, sizes)), folder / "minilm.pt2")
    axes = {0: "batch", 1: "length"}
    torch.onnx.export(model, inputs, folder / "minilm.onnx", dynamo=False, input_names=["ids", "mask"], output_names=["embedding"],
                      dynamic_axes={"ids": axes, "mask": axes, "embedding": {0: "batch"}})


if __name__ == "__main__":
    main(Path(sys.argv[1]))
