# The default model for a task.
variables:
  dataset: null
  task: null
  out: null
steps:
  - train: {dataset: "${dataset}", task: "${task}", out: "${out}"}
