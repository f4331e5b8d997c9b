# A transition parser has no pruner. These settings serve `stack=mst2` and `rerank=trees`.
defaults: [mst1]
