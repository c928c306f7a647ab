"""Attention over a reaction's precedents: whose conditions to copy, and when to trust a classifier instead.

For each role, and for whole sets: p = sum over precedents k of a_k y_k + a_0 p_classifier, a = softmax(f(pair))
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from rxnpkg.models.networks.classifier import bin_loss
from rxnpkg.models.networks.sparse import SparseMatrix
from rxnpkg.training.batching import Batch
from rxnpkg.training.job import Network

_TINY = 1e-6


class PrecedentAttention(Network):
    """A batch holds, for each query, its `precedents` [queries, k] as positions in the memory, a description of
    each of those `pairs` [queries, k * pair_size], and the classifier's `logits` [queries, bins].
    """

    bins: Tensor  # [memory, bins] 0, 1 or NOT_RECORDED
    sets: Tensor  # [memory] negative without a complete set
    role_of_bin: Tensor  # [bins]
    set_bins: Tensor  # [2, entries] a set, and a bin that it uses
    set_prior: Tensor  # [sets] log frequencies
    bin_prior: Tensor  # [bins] log odds

    def __init__(self, pair_size: int, width: int, **memory: Tensor) -> None:
        super().__init__()
        for name, values in memory.items():
            self.register_buffer(name, values, persistent=False)
        self.roles = int(self.role_of_bin.max()) + 1
        heads = self.roles + 1  # the last is for whole sets
        self.pair = nn.Sequential(nn.Linear(pair_size + 3 * heads + 1, width), nn.SiLU())
        self.in_company = nn.Sequential(nn.Linear(3 * width, width), nn.SiLU(), nn.Linear(width, heads))
        self.likeness = nn.Linear(width, 1)
        self.classifier_weight = nn.Linear(width, heads)
        self.bin_correction = nn.Sequential(nn.Linear(3 + self.roles, 16), nn.SiLU(), nn.Linear(16, 1))
        nn.init.zeros_(self.bin_correction.get_parameter("2.weight"))
        self.set_evidence = nn.Parameter(torch.tensor([1.0, 0.5, 0.0]))

    def forward(self, batch: Batch) -> Tensor:
        """[queries, bins + sets] logits of the bins, then log chances of the sets."""
        bins, set_logits, weights = self._judge(batch)
        sets = self.sets[batch["precedents"]].clamp(min=0)
        chances = (weights[:, :1] * set_logits.T.softmax(dim=1)).scatter_add(1, sets, weights[:, 1:])
        return torch.cat([bins, (chances + _TINY**2).log()], dim=1)

    def _judge(self, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        """Logits of the bins [queries, bins] and of the sets [sets, queries], and the weights that mix sets."""
        precedents, logits = batch["precedents"], batch["logits"]
        used = F.embedding(precedents, self.bins).eq_(1).float()
        by_role = F.one_hot(self.role_of_bin, self.roles).float()
        weights = self._weights(batch, used, self.sets[precedents], by_role)  # [queries, 1 + k, heads]

        votes = (weights[:, 1:, :-1].mT @ used * by_role.T).sum(dim=1)
        chances = votes + weights[:, 0, :-1] @ by_role.T * logits.sigmoid()
        mixed = chances.logit(_TINY)
        views = torch.stack([mixed, logits, self.bin_prior.expand_as(mixed)], dim=2) / 4
        bins = mixed + self.bin_correction(torch.cat([views, by_role.expand(len(mixed), -1, -1)], dim=2))[..., 0]

        prior, from_classifier, from_mixture = self.set_evidence
        evidence = from_classifier * (logits - self.bin_prior) + from_mixture * (bins.detach() - self.bin_prior)
        each_set, its_bin = self.set_bins
        in_set = SparseMatrix(each_set, its_bin, logits.new_ones(len(its_bin)), (len(self.set_prior), len(by_role)))
        return bins, in_set @ evidence.T + prior * self.set_prior[:, None], weights[..., -1]

    def _weights(self, batch: Batch, used: Tensor, sets: Tensor, by_role: Tensor) -> Tensor:
        queries, k = sets.shape
        # How each precedent's conditions look to the classifier, in general, and to the other precedents.
        looks = F.logsigmoid(batch["logits"]), F.logsigmoid(self.bin_prior), used.mean(dim=1), used.new_ones(())
        looks_by_role = torch.stack(torch.broadcast_tensors(*looks), dim=1)[:, :, None] * by_role.T
        *sums, counts = (used @ looks_by_role.flatten(1, 2).mT).split(self.roles, dim=2)
        liked, common, shared = (each / counts.clamp(min=1) for each in sums)
        has_vote = torch.cat([counts > 0, sets[..., None] >= 0], dim=2) & batch["allowed"][..., None].bool()
        same_set = ((sets[:, :, None] == sets[:, None]) & (sets[..., None] >= 0)).float()
        whole = [liked.mean(2), self.set_prior[sets.clamp(min=0)] / 2, same_set.mean(2), (sets >= 0).float()]
        described = [
            batch["pairs"].view(queries, k, -1),
            liked / 2,
            common / 2,
            shared * 2,
            torch.stack(whole, dim=2) / 2,
        ]
        pairs = self.pair(torch.cat(described, dim=2))

        # A precedent is judged beside the best of all, and beside the best of those that ran the same set.
        likeness = (self.likeness(pairs)[..., 0] + batch["nearness"]).masked_fill(~batch["allowed"].bool(), -1e4)
        overall = likeness.softmax(dim=1)[:, None] @ pairs
        alike = (likeness[:, None] + (same_set + torch.eye(k, device=sets.device)).clamp(_TINY, 1).log()).softmax(
            dim=2
        ) @ pairs
        scores = self.in_company(torch.cat([pairs, overall.expand_as(pairs), alike], dim=2)) + likeness[..., None]
        return torch.cat([self.classifier_weight(overall), scores.masked_fill(~has_vote, -1e4)], dim=1).softmax(dim=1)

    def loss(self, batch: Batch) -> Tensor:
        """Only the true set's chance is worked out, since a large dataset has thousands of sets."""
        with torch.autocast(self.bins.device.type, enabled=False):  # it sums small chances
            bins, set_logits, weights = self._judge(batch)
        true = self.sets[batch["row"]]
        usual = set_logits.softmax(dim=0).gather(0, true[None].clamp(min=0)).T
        chance = (weights * torch.cat([usual, self.sets[batch["precedents"]] == true[:, None]], dim=1)).sum(1)
        return bin_loss(bins, self.bins[batch["row"]]) - 0.5 * (true >= 0) * (chance + _TINY**2).log()
