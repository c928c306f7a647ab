"""A reaction's vector from its SMILES: BERT as in Yield-BERT (Schwaller et al. 2021), or T5's encoder as in
T5Chem (Lu and Zhang 2022)."""

from typing import Any

import torch
import transformers
from torch import Tensor, nn

from rxnpkg.models.networks.dropout import quicken_dropout
from rxnpkg.training.batching import Batch
from rxnpkg.training.job import Network

ARCHITECTURES = {"bert": "BertModel", "roberta": "RobertaModel", "t5": "T5EncoderModel"}
_PLAIN_TOKENS = 512


def new_config(architecture: str, vocabulary: int, width: int, depth: int, heads: int, dropout: float) -> Any:
    sizes = {"vocab_size": vocabulary, "hidden_size": width, "num_hidden_layers": depth, "num_attention_heads": heads}
    if architecture == "t5":
        return transformers.T5Config(**sizes, d_kv=width // heads, d_ff=2 * width, dropout_rate=dropout)
    # Dropout inside attention would rule out the fused kernel, and on a CPU it doubles a step's time.
    return transformers.BertConfig(
        **sizes, intermediate_size=2 * width, hidden_dropout_prob=dropout, attention_probs_dropout_prob=0.0
    )


def _options(config: Any) -> dict[str, bool]:
    return {} if config.model_type == "t5" else {"add_pooling_layer": False}


def _stay_in_low_precision(_module: nn.Module, _inputs: Any, embedded: Tensor) -> Tensor:
    """Or else float32 embeddings draw every residual sum and attention score up to float32, and a CPU copies each."""
    return embedded.to(torch.get_autocast_dtype("cpu")) if torch.is_autocast_enabled("cpu") else embedded


class TextEncoder(nn.Module):
    """The mean of the tokens' final states."""

    def __init__(self, config: Any, pretrained: str | None = None) -> None:
        super().__init__()
        kind = getattr(transformers, ARCHITECTURES[config.model_type])
        if pretrained is None:
            self.transformer = kind(config, **_options(config))
        else:
            self.transformer = kind.from_pretrained(
                pretrained, config=config, dtype=torch.float32, weights_only=True, **_options(config)
            )
            # Weights converted from TensorFlow are transposed views, which fused optimizers misread.
            for weight in self.transformer.parameters():
                weight.data = weight.data.contiguous()
        quicken_dropout(self.transformer)
        if config.model_type != "t5":
            self.transformer.embeddings.LayerNorm.register_forward_hook(_stay_in_low_precision)
        self.size, self._usual_attention = config.hidden_size, self.transformer.config._attn_implementation

    def states(self, tokens: Tensor, mask: Tensor) -> Tensor:
        """[rows, tokens, size]"""
        config, places = self.transformer.config, {}
        if config.model_type != "t5":
            # No text is cut: tokens past the last learnt position share it.
            first = config.pad_token_id + 1 if config.model_type == "roberta" else 0
            positions = torch.arange(first, first + tokens.shape[1], device=tokens.device)[None]
            places["position_ids"] = positions.clamp(max=config.max_position_embeddings - 1)
            places["token_type_ids"] = torch.zeros_like(tokens)
        # In bfloat16 on a CPU, plain products are three times as fast as the fused kernel, but hold every score.
        plain = torch.is_autocast_enabled("cpu") and tokens.shape[1] <= _PLAIN_TOKENS
        if (attention := "eager" if plain else self._usual_attention) != config._attn_implementation:
            self.transformer.set_attn_implementation(attention)
        return self.transformer(input_ids=tokens, attention_mask=mask, **places).last_hidden_state

    def forward(self, batch: Batch) -> Tensor:
        """[rows, size]"""
        mask = batch["tokens_mask"]
        return (self.states(batch["tokens"], mask) * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)


class MaskedTokens(Network):
    """BERT's pretraining (Devlin et al. 2019): of 15% of the tokens, 80% are masked and 10% are swapped."""

    def __init__(self, encoder: TextEncoder, mask_token: int) -> None:
        super().__init__()
        self.encoder, self.mask_token = encoder, mask_token
        size, self.vocabulary = encoder.size, encoder.transformer.config.vocab_size
        self.head = nn.Sequential(
            nn.Linear(size, size), nn.GELU(), nn.LayerNorm(size), nn.Linear(size, self.vocabulary)
        )

    def _guesses(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Which tokens [rows, tokens] were hidden, and the logits [hidden, vocabulary] for them."""
        tokens, real = batch["tokens"], batch["tokens_mask"]
        if self.training:
            draw = torch.rand(tokens.shape, device=tokens.device)
            hidden = real & (draw < 0.15)
            shown = torch.where(draw < 0.135, torch.randint_like(tokens, self.vocabulary), tokens)
            shown = torch.where(draw < 0.12, self.mask_token, shown)
        else:  # every seventh token, so that a row's score does not depend on its batch
            positions = torch.arange(tokens.shape[1], device=tokens.device)
            hidden = real & ((positions + real.sum(1, keepdim=True)) % 7 == 2)
            shown = torch.where(hidden, self.mask_token, tokens)
        return hidden, self.head(self.encoder.states(shown, real)[hidden]).float()

    def forward(self, batch: Batch) -> Tensor:
        """[rows, 2]: how many tokens were hidden, and how many of them were guessed."""
        hidden, logits = self._guesses(batch)
        right = hidden.masked_scatter(hidden, logits.argmax(1) == batch["tokens"][hidden])
        return torch.stack([hidden.sum(1), right.sum(1)], dim=1)

    def loss(self, batch: Batch) -> Tensor:
        hidden, logits = self._guesses(batch)
        losses = nn.functional.cross_entropy(logits, batch["tokens"][hidden], reduction="none")
        return losses.new_zeros(hidden.shape).masked_scatter(hidden, losses).sum(1) / hidden.sum(1).clamp(min=1)
