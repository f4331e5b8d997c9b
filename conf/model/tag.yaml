# The TAG parser of Carreras, Collins and Koo (2008).
name: tag
regular_adjunction: true
passes: 4
batch_tokens: 200
mix: 0.15     # the weight of the pruner's log-marginals in parsing
scorer: null  # {_target_: your.Module} stands in for the linear scorer
