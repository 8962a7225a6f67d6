"""Design files: from YAML text to a checked `Design`."""
