# @package _global_
# After the parser, a linear model of whole trees, which learns from the parser's jackknifed output.
defaults:
  - /features/reranker@features
  - /features/arc_pruners@rerank.features
  - /optimizer@rerank.phrases.optimizer: margin
  - /optimizer@rerank.dependencies.optimizer: margin
  - _self_

rerank:
  phrases:
    k: 200      # the trees that the parser hands on
    trust: 0.6  # the weight of their log-probabilities
    folds: 6    # of the parser's jackknife
    passes: 3
    optimizer: {lr: 0.012, cost: 0.5, floor: 3e-3}
  dependencies:
    k: 16
    trust: 0.4
    folds: [4, 4, 3]  # by the size of the treebank
    passes: [4, 3, 2]
    optimizer: {lr: 0.03, cost: 2.0}

features:
  real_arcs: ${rerank.features.arcs}
  real_labels: ${rerank.features.labels}

model:
  components:  # linear and alone, even beside an encoder
    full:
      shortlist: ${rerank.${model.formalism}.k}
      folds: ${rerank.${model.formalism}.folds}
    lowering: {type: lowering, when: dependencies, group: null}
    real_arcs:
      {type: real_arcs, when: dependencies, settings: pruner, cap: 8, scorer: null, group: null, cost: 1.0}
    real_labels:
      {type: real_labels, when: dependencies, settings: pruner, cap: 12, scorer: null, group: null, cost: 1.0}
    first_parse: {type: hints, when: dependencies, group: null}
    dependency_reranker: &reranker
      type: dependency_reranker
      when: dependencies
      trust: ${rerank.${model.formalism}.trust}
      optimizer: ${rerank.${model.formalism}.optimizer}
      passes: ${rerank.${model.formalism}.passes}
      batch_tokens: [200, 200, 400]
      scorer: null
      group: null
      cost: 1.0
    phrase_reranker: {<<: *reranker, type: phrase_reranker, when: phrases}
