"""Dropout that takes four decisions from each random number, as a CPU draws them one at a time."""

import torch
from torch import Tensor, nn

_VALUES = 1 << 16  # that one decision can take


class Dropout(nn.Dropout):
    def forward(self, x: Tensor) -> Tensor:
        if not (self.training and 0 < self.p < 1 and x.is_cpu):
            return super().forward(x)
        drawn = torch.empty(x.numel() // 4 + 1, dtype=torch.int64).random_(-(1 << 63), None).view(torch.int16)
        kept = drawn[: x.numel()].view(x.shape) >= int(self.p * _VALUES) - _VALUES // 2
        return x * kept.to(x.dtype).mul_(1 / (1 - self.p))


def quicken_dropout(network: nn.Module) -> None:
    for name, module in list(network.named_modules()):
        if type(module) is nn.Dropout:
            network.set_submodule(name, Dropout(module.p).train(module.training))
