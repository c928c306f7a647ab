"""Many small perceptrons trained side by side, each layer of all of them being one batched product."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from rxnpkg.training.batching import Batch
from rxnpkg.training.job import Network

_DROPOUT = 0.1
_SQUARED_UP_TO = 0.05  # larger errors count by their size, so that a failed well cannot bend the fit
_MASKS = 1 << 20


class Committee(Network):
    """A batch has `features` [rows, inputs], `offset` and `target` [rows], and `teaches` [rows, members].

    A member learns only from the rows that teach it. It predicts sigmoid(offset + its output).
    """

    def __init__(self, members: int, inputs: int, width: int, depth: int) -> None:
        super().__init__()
        sizes = list(pairwise([inputs, *[width] * depth, 1]))
        self.weights = nn.ParameterList(torch.randn(members, a, b) * a**-0.5 * (b > 1) for a, b in sizes)
        # Flat, since weight decay spares vectors.
        self.biases = nn.ParameterList(torch.zeros(members * b) for _, b in sizes)
        # Drawing a new dropout mask would take longer than the layer does, so masks are cut from one long one.
        self.register_buffer("kept", (torch.rand(_MASKS) > _DROPOUT) / (1 - _DROPOUT), persistent=False)

    def forward(self, batch: Batch) -> Tensor:
        """[rows, members]"""
        members = len(self.weights[0])
        states = batch["features"].expand(members, -1, -1)
        for layer, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            if layer:
                states = self._drop(nn.functional.silu(states))
            states = torch.baddbmm(bias.view(members, 1, -1), states, weight)
        return (states[..., 0].T.float() + batch["offset"][:, None]).sigmoid()

    def _drop(self, states: Tensor) -> Tensor:
        if not self.training:
            return states
        start = int(torch.randint(_MASKS - states.numel(), ()))
        return states * self.get_buffer("kept")[start : start + states.numel()].view_as(states)

    def loss(self, batch: Batch) -> Tensor:
        predicted = self(batch)
        losses = nn.functional.smooth_l1_loss(
            predicted, batch["target"][:, None].expand_as(predicted), reduction="none", beta=_SQUARED_UP_TO
        )
        return (losses * batch["teaches"]).sum(1)
