# Zhang et al. 2025: their models on the six published conditions, at three levels of novelty, in five folds.
variables:
  root: null
  splits: [random, partial, full]
steps:
  - prepare: {inputs: amide-hte, family: amide, out: "${root}/amide"}
  - each: {split: "${splits}", model: [xgboost, svm, forest, ensemble, t5]}
    train: &train
      dataset: ${root}/amide
      task: yield
      model: ${model}
      split: ${split}
      folds: 5
      out: ${root}/${split}-${model}
  # BERT, with the activated acid left out, beside the acid, and in its place.
  - each: {split: "${splits}", model: bert, intermediate: [none, beside, instead]}
    train:
      <<: *train
      option: {intermediate: "${intermediate}"}
      out: ${root}/${split}-bert-${intermediate}
