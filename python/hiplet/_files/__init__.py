"""Reading users' files: what the graph, key and grid readers share.

The modules that need pyarrow are imported by the readers, so only once a file is read.
"""
