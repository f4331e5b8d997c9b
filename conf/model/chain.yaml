# @package _global_
# A label for each word, and no parser: a linear-chain CRF, or with optimizer=perceptron Collins's (2002) tagger.
defaults:
  - _self_
  - override /optimizer: chain

model:
  name: chain
  formalism: none
  components:
    tokeniser: {type: tokeniser, settings: tokeniser}
    full: {type: chain, settings: model, layer: "${model.layer}"}
  layer: null  # null: the last of data.columns, or a treebank's tags
  passes: [8, 5, 4]  # by the size of the training set
  batch_tokens: [200, 400, 800]
  joins_at: 0
  mix: 0.0
  scorer: null  # {_target_: your.Module} stands in for the linear scorer
