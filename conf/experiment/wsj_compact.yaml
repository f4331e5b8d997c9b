# @package _global_
# The compact span parser on the WSJ sample, and on a neural teacher's trees and vectors for financial news.
defaults:
  - override /data: wsj_sample
  - override /model: span
  - override /encoder: compact

output: outputs/wsj_compact
pretrained: FacebookAI/roberta-base
data:
  unlabelled: {_target_: tagstruct.treebank.corpora.unlabelled.financial}
student: {gold_weight: 2}
