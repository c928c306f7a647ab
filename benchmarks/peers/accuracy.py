"""Chemprop's default network, with cuik-molmaker, on multi-label rows: accuracy.py FILE EPOCHS

FILE is JSON, whose `train` and `validation` list [SMILES, labels]. Each epoch's validation predictions are saved
beside it, and the CPU seconds up to the end of each epoch are printed.
"""

import json
import sys
import time
from pathlib import Path

import lightning
import numpy as np
import torch
from chemprop import data, featurizers, models, nn

file = Path(sys.argv[1])
parts, ends = json.loads(file.read_text()), []


def loader(part: str) -> torch.utils.data.DataLoader:
    points = [data.LazyMoleculeDatapoint(smiles, y=np.array(labels, float)) for smiles, labels in parts[part]]
    dataset = data.CuikmolmakerDataset(points, featurizers.CuikmolmakerMolGraphFeaturizer())
    return data.build_dataloader(dataset, shuffle=part == "train", drop_last=False)


class Record(lightning.Callback):
    def on_train_epoch_end(self, trainer: lightning.Trainer, model: models.MPNN) -> None:
        with torch.no_grad():
            predicted = torch.cat([model.eval()(batch.bmg) for batch in validation])
        model.train()
        np.save(file.with_name(f"epoch-{trainer.current_epoch}.npy"), predicted.numpy())
        ends.append(time.process_time() - start)


lightning.seed_everything(0)
start = time.process_time()
train, validation = loader("train"), loader("validation")
head = nn.BinaryClassificationFFN(n_tasks=len(parts["train"][0][1]))
model = models.MPNN(nn.BondMessagePassing(), nn.NormAggregation(), head)
quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False, "enable_model_summary": False}
lightning.Trainer(max_epochs=int(sys.argv[2]), callbacks=[Record()], **quiet).fit(model, train)
print(json.dumps(ends))
