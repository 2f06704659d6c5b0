"""One file a job, shared by the nodes, the command line and Python.

A picture is an array or a PIL image, and a mask is white where it marks. Pass one `Models` to every call to load
the networks only once.
"""
