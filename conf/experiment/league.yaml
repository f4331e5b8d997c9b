# @package _global_
# A sweep over the dependency parsers, which ends with a table. Add a treebank, as in `data=ewt tags=given`.
# The entries are in conf/entry. To add the neural ones, which download an encoder: '+entry=glob(*)'
output: outputs/league/${oc.select:data.treebank,${hydra:runtime.choices.data}}
cache: null  # so that each training time is the whole of it

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      +entry: mst1,mst2,greedy,beam,stacked,reranked
  callbacks:
    league: {_target_: tagstruct.training.run.league.PrintTable}
