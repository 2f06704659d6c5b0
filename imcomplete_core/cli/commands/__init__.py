"""One file for each command on pictures, named after it.

Its docstring is the command's summary, `add_arguments` declares its options, and `do` handles one picture. Jobs are
imported inside `do`, so that `--help` does not wait for PyTorch.
"""
