# @package _global_
# After the parser, a linear model of whole trees, which learns from the parser's jackknifed output.
defaults:
  - /features/reranker@features
  - /optimizer@rerank.optimizer: margin
  - _self_

rerank:
  k: 200
  folds: [4, 4, 3]
  passes: [4, 3, 2]
  batch_tokens: [200, 200, 400]
  trust: 0.5

model:
  components:
    full: {shortlist: "${rerank.k}", folds: "${rerank.folds}"}
    phrase_reranker:
      type: phrase_reranker
      when: phrases
      trust: ${rerank.trust}
      optimizer: ${rerank.optimizer}
      passes: ${rerank.passes}
      batch_tokens: ${rerank.batch_tokens}
      scorer: {type: linear}
      group: null
      cost: 1.0
    lowering: {type: lowering, when: dependencies, group: null}
    real_arcs: {type: real_arcs, when: dependencies, settings: pruner, alpha: 1e-3, cap: 8, scorer: {type: linear}, group: null, cost: 1.0}
    real_labels: {type: real_labels, when: dependencies, settings: pruner, alpha: 1e-3, cap: 12, scorer: {type: linear}, group: null, cost: 1.0}
    first_parse: {type: hints, when: dependencies, group: null}
    dependency_reranker:
      type: dependency_reranker
      when: dependencies
      trust: ${rerank.trust}
      optimizer: ${rerank.optimizer}
      passes: ${rerank.passes}
      batch_tokens: ${rerank.batch_tokens}
      scorer: {type: linear}
      group: null
      cost: 1.0
