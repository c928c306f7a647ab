# Ryou et al. 2020: their filters, and their seven networks with their settings, on USPTO in place of Reaxys.
variables:
  root: null
  input: uspto
  families: [suzuki, cn, negishi]
steps:
  - prepare:
      inputs: ${input}
      out: ${root}/suzuki
      family: suzuki
      require_yield: true
      require_solvent: true
      max_reactants: 2
  - prepare:
      inputs: ${input}
      out: ${root}/cn
      family: cn
      require_yield: true
      require_conditions: true
      max_reactants: 2
      max_reagents: 4
  - prepare:
      inputs: ${input}
      out: ${root}/negishi
      family: negishi
      require_yield: true
      require_solvent: true
      max_reactants: 2
      max_reagents: 4
      max_solvents: 3
  - each: {family: "${families}", model: [nfp, ggnn, weave, rgcn, rsgcn]}
    train: &train
      dataset: ${root}/${family}
      task: conditions
      model: ${model}
      split: random
      out: ${root}/${family}-${model}
      option: &option
        {atoms: element, width: 128, depth: 4, epochs: 100, batch_size: 32, learning_rate: 0.001, weight_decay: 0, patience: null}
  # They narrowed these two to fit in memory.
  - each: {family: "${families}", model: mpnn}
    train: {<<: *train, option: {<<: *option, width: 16, batch_size: 8}}
  - each: {family: "${families}", model: rgat}
    train: {<<: *train, option: {<<: *option, width: 12}}
