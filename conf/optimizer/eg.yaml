_target_: tagstruct.optim.EG
C: 5.0
eta: 0.5
adaptive: true
floor: 1e-3
average: true
