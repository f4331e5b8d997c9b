# The TAG parser of Carreras, Collins and Koo (2008).
name: tag
formalism: phrases
components:  # in order; `settings` names the section that has the schedule and the thresholds
  tokeniser:  # linear and alone, even beside an encoder; left out if the treebank has no raw text
    {type: tokeniser, scorer: {type: linear}, group: null, cost: 1.0, passes: [6, 4, 3], batch_tokens: [1000, 2000], folds: 0}
  functions:
    {type: functions, when: "${model.function_tags}", scorer: {type: linear}, group: null, cost: 1.0, passes: 4, batch_tokens: 500, folds: 0}
  tagger: {type: tagger, settings: tagger}
  retagger: {type: retagger, settings: tagger}
  spines: {type: spines, settings: pruner}
  arcs: {type: arcs, settings: pruner}
  labels: {type: labels, settings: pruner}
  full: {type: second_order, settings: model}
regular_adjunction: true
function_tags: false  # learn to write NP-SBJ for NP
passes: [4, 4, 2]  # by the size of the treebank
batch_tokens: [200, 200, 400]
mix: 0.15     # the weight of the pruner's log-marginals in parsing
scorer: null  # {_target_: your.Module} stands in for the linear scorer
