# @package _global_
# In the league: mst2, and then the model of whole trees.
defaults:
  - override /model: mst2
  - override /rerank: trees
