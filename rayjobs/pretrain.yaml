# An encoder for `pretrained`, from a large dataset.
variables:
  dataset: null
  out: null
  model: mlp
steps:
  - pretrain: {dataset: "${dataset}", model: "${model}", out: "${out}"}
