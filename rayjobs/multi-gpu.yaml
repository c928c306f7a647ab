# Masked-token pretraining on all of USPTO, then a yield model, each data-parallel on several GPUs.
variables:
  root: null
  workers: 4
steps:
  - prepare: {inputs: uspto, out: "${root}/uspto"}
  - pretrain:
      dataset: ${root}/uspto
      model: bert
      out: ${root}/bert-uspto
      workers: ${workers}
      gpus: 1
      option: {batch_size: 512}
  - prepare: {inputs: buchwald-hartwig, out: "${root}/buchwald-hartwig"}
  - train:
      dataset: ${root}/buchwald-hartwig
      task: yield
      model: bert
      pretrained: ${root}/bert-uspto
      out: ${root}/bert-buchwald-hartwig
      workers: ${workers}
      gpus: 1
