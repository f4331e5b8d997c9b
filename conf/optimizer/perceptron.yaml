# With optimizer.cost=0, optimizer.adagrad=false and model.batch_tokens=1, this is Collins's (2002) averaged perceptron.
_target_: tagstruct.optim.Perceptron
lr: 0.1
cost: 1.0
adagrad: true
average: true
