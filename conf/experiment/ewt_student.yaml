# @package _global_
# From raw text to UD: the linear mst2 on the English Web Treebank, and on a neural teacher's analyses of GUM.
defaults:
  - override /data: ewt
  - override /model: mst2

output: outputs/ewt_student
pretrained: FacebookAI/roberta-base
data:
  unlabelled: {_target_: tagstruct.treebank.corpora.gum_words}
model: {passes: 4}
