"""One file for each whole job's node."""
