"""The commands' jobs as functions on paths and arrays. The package offers them as `cellpipe.track` and so on."""
