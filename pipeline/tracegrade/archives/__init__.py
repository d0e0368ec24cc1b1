"""Finding input files and unwrapping every container into one stream of records."""
