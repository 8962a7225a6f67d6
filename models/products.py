"""The matrix product, by the fastest float32 kernel that torch has for it.

On x86, torch multiplies with MKL, which leaves AVX-512 unused on AMD processors. oneDNN, which
torch also ships, uses it on every make, but costs more to call. The choice depends on shapes and
processor alone, never on a timing, so that a seed always gives the same sums.
"""

import torch
from torch import Tensor

_HAS_ONEDNN = (
    torch.backends.mkldnn.is_available()
    and torch.backends.cpu.get_cpu_capability() == "AVX512"
    and hasattr(torch.ops.mkldnn, "_linear_pointwise")
)
_FEWEST_MULTIPLICATIONS = 1_500_000


def product(a: Tensor, b: Tensor) -> Tensor:
    """a @ b for two matrices."""
    if (
        _HAS_ONEDNN
        and a.numel() * b.shape[1] >= _FEWEST_MULTIPLICATIONS
        and a.is_cpu
        and a.dtype is torch.float32
    ):
        return torch.ops.mkldnn._linear_pointwise.default(a, b.t(), None, "none", [], "")
    return torch.mm(a, b)


def padded_rows(rows: int) -> int:
    """`rows` rounded up to one of few sizes: oneDNN generates and keeps a kernel per shape."""
    step = max(4, 1 << max(0, rows.bit_length() - 4))
    return rows if rows <= 4 else step * -(-rows // step)
