"""What a source's decisions add up to, under one version of its dictionary and CDM."""
