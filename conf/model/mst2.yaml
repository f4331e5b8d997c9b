# The second-order dependency parser, with siblings and grandchildren, on the TAG parser's chart.
name: mst2
formalism: dependencies
components:  # in order; `settings` names the section of the config that has its passes
  tokeniser: {type: tokeniser, settings: tokeniser}
  stems: {type: stems}
  tagger: {type: tagger, settings: tagger}
  retagger: {type: retagger, settings: tagger}
  morphology: {type: morphology, settings: tagger}
  inflection: {type: morphology, settings: tagger}
  lemmas: {type: lemmas, settings: tagger}
  arcs: {type: arcs, settings: pruner}
  labels: {type: labels, settings: pruner}
  full: {type: second_order, settings: model}
labelled: null  # null follows the training data, here and in the next two
projective: null
single_root: null
passes: [5, 5, 3]  # of `full`, by the size of the treebank; an encoder's file replaces it
batch_tokens: [200, 200, 400]
mix: 0.15     # the weight of the pruner's log-marginals in parsing
scorer: null  # {_target_: your.Module} stands in for the linear scorer
