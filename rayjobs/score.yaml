# Answers for a library of reactions.
variables:
  model: null
  input: null
  out: null
steps:
  - predict: {model: "${model}", input: "${input}", out: "${out}"}
