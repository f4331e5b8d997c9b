"""From a command line to a `Recipe`: Hydra's config, its checks, and the components that it lists."""
