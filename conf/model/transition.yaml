# @package _global_
# The transition-based dependency parser of Zhang and Nivre (2011), with a swap for crossing arcs.
defaults:
  - _self_
  - override /optimizer: violations

model:
  name: transition
  formalism: dependencies
  components:  # in order; `settings` names the section of the config that has its passes
    tokeniser: {type: tokeniser, settings: tokeniser}
    stems: {type: stems}
    tagger: {type: tagger, settings: tagger}
    retagger: {type: retagger, settings: tagger}
    morphology: {type: morphology, settings: tagger}
    inflection: {type: morphology, settings: tagger}
    lemmas: {type: lemmas, settings: tagger}
    full: {type: transition, settings: model, beam: "${model.beam}"}
  beam: 16  # 1 is the greedy parser
  labelled: null  # null follows the training data, here and in the next two
  projective: null
  single_root: null
  passes: [10, 8, 6, 4]  # by the size of the treebank
  batch_tokens: [200, 200, 400]
  joins_at: 0   # beside an encoder, it has no pruner to wait for
  mix: 0.15     # for `stack=mst2`
  scorer: null  # {_target_: your.Module} stands in for the linear scorer
