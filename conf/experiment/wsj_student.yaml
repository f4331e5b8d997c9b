# @package _global_
# The linear TAG parser on the WSJ sample, and on a neural teacher's trees for 259,000 more words of the WSJ.
defaults:
  - override /data: wsj_sample

output: outputs/wsj_student
pretrained: FacebookAI/roberta-base
data:
  unlabelled: {_target_: tagstruct.treebank.corpora.conll2000_words}
student: {gold_weight: 2}
pruner:  # A student's pruner is surer, so a wider setting is as fast.
  fast: {alpha: 5e-3, caps: {spines: 10, arcs: 10, labels: 30}}
