# The second-order dependency parser, with siblings and grandchildren, on the TAG parser's chart.
name: mst2
labelled: null  # null follows the training data, here and in the next two
projective: null
single_root: null
passes: 5
batch_tokens: 200
mix: 0.15     # the weight of the pruner's log-marginals in parsing
scorer: null  # {_target_: your.Module} stands in for the linear scorer
