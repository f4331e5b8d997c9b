# No encoder: every component has the linear scorer.
{}
