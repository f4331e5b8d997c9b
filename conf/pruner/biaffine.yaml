defaults: [chain]
