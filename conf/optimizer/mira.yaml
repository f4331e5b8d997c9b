_target_: tagstruct.optim.MIRA
limit: 1.0
average: true
