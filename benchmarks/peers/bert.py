"""One epoch of stock BERT regression. Prints the seconds: bert.py FILE CONFIG BATCH LENGTH

FILE is a JSON list of [token ids, yield], and CONFIG is JSON. With a LENGTH of 0, each batch is padded to its longest.
"""

import json
import sys
import time
from pathlib import Path

import torch
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import DataLoader
from transformers import BertConfig, BertForSequenceClassification

BATCH, LENGTH = map(int, sys.argv[3:])


def collate(rows: list[tuple[list[int], float]]) -> dict[str, torch.Tensor]:
    ids = pad_sequence([torch.tensor(tokens) for tokens, _ in rows], batch_first=True)
    if LENGTH:
        ids = torch.nn.functional.pad(ids, (0, LENGTH - ids.shape[1]))
    return {"input_ids": ids, "attention_mask": ids > 0, "labels": torch.tensor([label for _, label in rows])}


rows = json.loads(Path(sys.argv[1]).read_text())
model = BertForSequenceClassification(BertConfig(**json.loads(sys.argv[2]), num_labels=1)).train()
optimizer = torch.optim.AdamW(model.parameters(), lr=2e-4)
start = time.perf_counter()
for batch in DataLoader(rows, batch_size=BATCH, shuffle=True, collate_fn=collate):
    optimizer.zero_grad()
    model(**batch).loss.backward()
    optimizer.step()
print(time.perf_counter() - start)
