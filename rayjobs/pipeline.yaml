# From raw files to promoted models for conditions and for yields, which a running service then picks up.
variables:
  input: null
  dataset: null
  family: suzuki
  budget: 30m
  trials: 100
  # Empty lists try each task's usual models.
  condition_models: []
  yield_models: []
steps:
  - prepare: {inputs: "${input}", out: "${dataset}", family: "${family}"}
  - tune:
      dataset: ${dataset}
      task: conditions
      name: ${family}
      model: ${condition_models}
      budget: ${budget}
      trials: ${trials}
  - tune:
      dataset: ${dataset}
      task: yield
      name: ${family}-yield
      model: ${yield_models}
      budget: ${budget}
      trials: ${trials}
