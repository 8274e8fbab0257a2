"""Reading real inputs: paths, site lists and measured rates."""
