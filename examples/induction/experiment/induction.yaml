# @package _global_
defaults:
  - override /data: text
  - override /model: chain
  - override /optimizer: adam

model:
  components:
    full: null
    grammar: {_target_: valence.Grammar, settings: model}
  scorer: {_target_: valence.Probabilities}
