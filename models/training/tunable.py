"""The sentence encoder as a torch module, for training and export."""

from typing import Any

import torch
from tokenizers import Tokenizer
from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoModel

from ..encoder import MAX_TOKENS, SIZE

BASE = "sentence-transformers/all-MiniLM-L6-v2"
_FROZEN_LAYERS = 1


class TunableEncoder(nn.Module):
    """MiniLM, and a projection that has to give back the untuned embedding."""

    def __init__(self) -> None:
        super().__init__()
        self.bert: Any = AutoModel.from_pretrained(
            BASE,
            add_pooling_layer=False,
            attn_implementation="eager",
            attention_probs_dropout_prob=0.0,
        )
        self.bert.embeddings.requires_grad_(False)
        self.bert.encoder.layer[:_FROZEN_LAYERS].requires_grad_(False)
        self.meaning = nn.Linear(SIZE, SIZE)
        nn.init.eye_(self.meaning.weight)
        nn.init.zeros_(self.meaning.bias)

    def forward(self, ids: Tensor) -> tuple[Tensor, Tensor]:
        """One utterance's `Reading`. This is the graph that is exported."""
        states = self.bert.encoder(self.bert.embeddings(ids, torch.zeros_like(ids))).last_hidden_state
        vector = states.mean(1)
        return vector[0], functional.normalize(self.meaning(vector))[0]

    def vectors(self, texts: list[list[int]]) -> Tensor:
        """Many utterances' vectors. They are packed side by side into rows, so that little is padding."""
        rows: list[list[tuple[int, int, int]]] = []
        for owner in sorted(range(len(texts)), key=lambda at: -len(texts[at])):
            tokens = [(token, position, owner) for position, token in enumerate(texts[owner])]
            row = next((row for row in rows if len(row) + len(tokens) <= MAX_TOKENS), None)
            if row is None:
                rows.append(tokens)
            else:
                row += tokens
        padded = torch.tensor([row + [(0, 0, -1)] * (MAX_TOKENS - len(row)) for row in rows])
        ids, positions, owners = padded.unbind(-1)
        apart = (owners[:, None, :, None] != owners[:, None, None, :]) * -1e9
        embedded = self.bert.embeddings(ids, torch.zeros_like(ids), positions)
        with torch.autocast("cpu"):  # bfloat16 is twice as fast
            states = self.bert.encoder(embedded, apart).last_hidden_state
        members = (owners.flatten() == torch.arange(len(texts))[:, None]).float()
        return members @ states.flatten(0, 1) / members.sum(1, keepdim=True)


def base_tokenizer() -> Tokenizer:
    tokenizer = Tokenizer.from_pretrained(BASE)
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer
