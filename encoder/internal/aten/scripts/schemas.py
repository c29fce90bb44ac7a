"""Writes schemas.tsv and decomposable.txt from PyTorch's registry, for the operators that the op_*.go tables name.

    python schemas.py
"""

import re
from pathlib import Path

import torch
import torch.ao.quantization.fx._decomposed  # registers quantized_decomposed
import torchao.quantization
import torchvision

PACKAGE = Path(__file__).resolve().parent.parent
NAMESPACES = ["aten", "quantized_decomposed", "torchao", "torchvision"]
TAGS = ["core", "data_dependent_output", "dynamic_output_shape", "generated", "inplace_view", "nondeterministic_bitwise",
        "nondeterministic_seeded", "pointwise", "view_copy"]
# Overloads that share a name with a supported operator, but mean something else or never reach a graph.
EXCLUDED = re.compile(r"aten::(de)?quantize|[Dd]imname|named|names|Storage|\.data\(|_backward\.(grad_input|out)|einsum\.sublist|sym_size\(|sym_stride\(|::lstm\.out|to\.prim")
# transformers registers the first, for its mixtures of experts. The rest are in later versions of PyTorch.
FOREIGN = [
    "transformers::grouped_mm_fallback(Tensor input, Tensor weight, Tensor offs) -> Tensor",
    "aten::_upsample_lanczos2d_aa(Tensor self, SymInt[2] output_size, bool align_corners, float? scales_h=None, float? scales_w=None) -> Tensor",
    "aten::_upsample_lanczos2d_aa.vec(Tensor input, SymInt[]? output_size, bool align_corners, float[]? scale_factors) -> Tensor",
    "aten::_upsample_lanczos2d_aa_backward(Tensor grad_output, SymInt[2] output_size, SymInt[4] input_size, bool align_corners, "
    "float? scales_h=None, float? scales_w=None) -> Tensor",
    "aten::linalg_matrix_sqrth(Tensor self) -> Tensor",
    "aten::linalg_polar(Tensor A) -> (Tensor U, Tensor H)",
]


def lowered_names() -> set[str]:
    tables = re.findall(r"= table\{\n(.*?)\n\}", "".join(p.read_text() for p in PACKAGE.glob("*.go")), re.DOTALL)
    return {name for key in re.findall(r'^\t"([\w ]+)":', "\n".join(tables), re.MULTILINE) for name in key.split()}


def overloads() -> list[torch._ops.OpOverload]:
    """Those known to the dispatcher, which leaves out TorchScript's functions of numbers and lists."""
    names = [re.split(r"::|\.", name + ".default")[:3] for name in torch._C._dispatch_get_all_op_names()]
    return [getattr(getattr(getattr(torch.ops, space), name), overload) for space, name, overload in names if space in NAMESPACES]


def is_supported(op: torch._ops.OpOverload, names: set[str]) -> bool:
    name, schema = op.overloadpacket.__name__, op._schema
    if torch.Tag.view_copy in op.tags:
        plain = name.removesuffix("_copy")
    else:
        plain = "__" + name[3:] if name.startswith("__i") else name.removesuffix("_")
    # Python cannot reach the out= forms that are generated.
    unreachable = any(argument.is_out for argument in schema.arguments) and (torch.Tag.generated in op.tags or not schema.returns)
    return (name in names or plain in names) and not unreachable and not EXCLUDED.search(str(schema))


def main() -> None:
    names, rows, decomposable = lowered_names(), list(FOREIGN), set()
    decompositions = torch.export.default_decompositions()
    for op in overloads():
        if is_supported(op, names):
            rows.append(f"{op._schema}\t{','.join(tag for tag in TAGS if getattr(torch.Tag, tag) in op.tags)}")
        elif op in decompositions and op.overloadpacket.__name__ not in names:
            decomposable.add(op.overloadpacket.__name__)
    (PACKAGE / "schemas.tsv").write_text("".join(row.strip() + "\n" for row in sorted(rows)))
    (PACKAGE / "decomposable.txt").write_text("".join(name + "\n" for name in sorted(decomposable)))


if __name__ == "__main__":
    main()
