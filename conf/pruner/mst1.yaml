# With no spines to narrow its labels, a dependency model keeps more at the same threshold.
defaults: [tag, _self_]
alpha: 1e-2
floor: 1e-3
widen: 1
fast: {alpha: 5e-2}
