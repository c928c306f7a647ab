"""Attention over a reaction's precedents: whose conditions to copy, and when to trust a classifier instead.

For each role, and for whole sets: p = sum over precedents k of a_k y_k + a_0 p_classifier, a = softmax(f(pair))
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from rxnpkg.models.networks.classifier import bin_loss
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
    set_bins: Tensor  # [sets, bins]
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
        labels, sets, logits = self.bins[batch["precedents"]], self.sets[batch["precedents"]], batch["logits"]
        used, by_role = (labels == 1).float(), F.one_hot(self.role_of_bin, self.roles).float()
        has_vote = torch.cat([used @ by_role > 0, sets[..., None] >= 0], dim=2) & batch["allowed"][..., None].bool()
        weights = self._weights(batch, used, sets, by_role, has_vote)  # [queries, k + 1, heads]

        per_bin = weights[..., :-1] @ by_role.T
        chances = (per_bin[:, 1:] * used).sum(dim=1) + per_bin[:, 0] * logits.sigmoid()
        mixed = chances.logit(_TINY)
        views = torch.stack([mixed, logits, self.bin_prior.expand_as(mixed)], dim=2) / 4
        bins = mixed + self.bin_correction(torch.cat([views, by_role.expand(len(mixed), -1, -1)], dim=2))[..., 0]

        prior, from_classifier, from_mixture = self.set_evidence
        evidence = from_classifier * (logits - self.bin_prior) + from_mixture * (bins.detach() - self.bin_prior)
        usual = (prior * self.set_prior + evidence @ self.set_bins.T).softmax(dim=1)
        set_chances = (weights[:, :1, -1] * usual).scatter_add(1, sets.clamp(min=0), weights[:, 1:, -1])
        return torch.cat([bins, (set_chances + _TINY**2).log()], dim=1)

    def _weights(self, batch: Batch, used: Tensor, sets: Tensor, by_role: Tensor, has_vote: Tensor) -> Tensor:
        queries, k = sets.shape
        counts = (used @ by_role).clamp(min=1)
        # How each precedent's conditions look to the classifier, in general, and to the other precedents.
        liked = (used * F.logsigmoid(batch["logits"])[:, None]) @ by_role / counts
        common = (used * F.logsigmoid(self.bin_prior)) @ by_role / counts
        shared = (used * used.mean(dim=1, keepdim=True)) @ by_role / counts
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
        with torch.autocast(self.bins.device.type, enabled=False):  # it sums small chances
            bins, sets = self(batch).split([len(self.bin_prior), len(self.set_prior)], dim=1)
        own = batch["row"]
        known = self.sets[own] >= 0
        return bin_loss(bins, self.bins[own]) - 0.5 * known * sets.gather(1, self.sets[own, None].clamp(min=0))[:, 0]
