# A sweep, whose winner is registered, and promoted if it is good enough.
variables:
  dataset: null
  task: null
  name: null
  budget: 1h
steps:
  - tune: {dataset: "${dataset}", task: "${task}", name: "${name}", budget: "${budget}"}
