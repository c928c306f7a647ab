import pytest
import torch

from rxnpkg.models.networks.dropout import Dropout
from rxnpkg.models.networks.transformer import TextEncoder, new_config


@pytest.mark.parametrize("share", [0.05, 0.5, 0.9])
def test_it_drops_its_share_in_each_of_a_draws_four_places_and_keeps_the_mean(share):
    torch.manual_seed(0)
    output = Dropout(share)(torch.ones(100_001, 4))
    assert (output == 0).float().mean(0).tolist() == pytest.approx([share] * 4, abs=0.005)
    assert output.unique().tolist() == pytest.approx([0, 1 / (1 - share)])


@pytest.mark.parametrize("architecture", ["bert", "t5"])
def test_a_transformer_is_random_only_in_training(architecture):
    encoder = TextEncoder(new_config(architecture, vocabulary=9, width=8, depth=1, heads=2, dropout=0.3))
    batch = {"tokens": torch.arange(1, 8)[None], "tokens_mask": torch.ones(1, 7, dtype=torch.bool)}
    assert not torch.equal(encoder.train()(batch), encoder(batch))
    assert torch.equal(encoder.eval()(batch), encoder(batch))
