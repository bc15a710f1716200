"""Making the index of a download, in steps that outlast a kill."""
