# Raw files to a dataset.
variables:
  input: null
  out: null
steps:
  - prepare: {inputs: "${input}", out: "${out}"}
