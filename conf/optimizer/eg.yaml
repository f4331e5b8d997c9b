_target_: tagstruct.optim.EG
C: 10.0
eta: 0.5
start: 1.0
floor: 1e-3
average: true
