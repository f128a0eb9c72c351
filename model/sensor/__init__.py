"""The sensor front end: from raw samples to the features that a network learns."""
