"""Design matrices on the coded scale: which settings are run, and in which block."""
