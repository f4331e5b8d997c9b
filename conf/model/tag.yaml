# The TAG parser of Carreras, Collins and Koo (2008).
name: tag
formalism: phrases
components:  # in order; `settings` names the section of the config that has its passes
  tokeniser: {type: tokeniser, settings: tokeniser}
  functions: {type: functions, settings: functions, when: "${model.function_tags}"}
  tagger: {type: tagger, settings: tagger}
  retagger: {type: retagger, settings: tagger}
  spines: {type: spines, settings: pruner}
  arcs: {type: arcs, settings: pruner}
  labels: {type: labels, settings: pruner}
  full: {type: second_order, settings: model}
regular_adjunction: true
function_tags: false  # learn to write NP-SBJ for NP
passes: [4, 4, 2]  # of `full`, by the size of the treebank; an encoder's file replaces it
batch_tokens: [200, 200, 400]
mix: 0.15     # the weight of the pruner's log-marginals in parsing
scorer: null  # {_target_: your.Module} stands in for the linear scorer
