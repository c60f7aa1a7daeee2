"""One module for each format of graph file. Its `read` turns a source into `Edges`."""
