# Every other model's pruner starts from these values.
passes: 2
batch_tokens: [400, 400, 1200]  # by the size of the treebank
folds: [4, 4, 3]  # for the jackknife; 0 turns it off
alpha: 1e-3  # keep a word's candidates within this factor of its best,
caps: {spines: 10, arcs: 10, labels: 30}  # up to this many
floor: 1e-4  # the pruner trains at this threshold, so any alpha down to it can reuse that from the cache
widen: 10    # the last stage learns at alpha divided by this, but no lower than the floor
fast:        # the harder pruning of `parse --setting fast`
  alpha: 1e-2
  caps: {spines: 4, arcs: 4, labels: 8}
