"""First-order models, whose marginals decide which spines, arcs and labels a parser need consider."""
