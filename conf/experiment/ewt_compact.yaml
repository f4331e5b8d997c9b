# @package _global_
# From raw text to UD: the compact biaffine parser on the English Web Treebank, and on a neural teacher's
# analyses and vectors for varied prose.
defaults:
  - override /data: ewt
  - override /model: biaffine
  - override /encoder: compact

output: outputs/ewt_compact
pretrained: FacebookAI/roberta-base
data:
  unlabelled: {_target_: tagstruct.treebank.corpora.unlabelled.varied}
student: {gold_weight: 3}
