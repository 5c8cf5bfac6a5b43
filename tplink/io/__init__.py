"""Reading and writing files.

`load` opens a `source`, has `detect` pick its format, and calls that format's reader in `formats/`. The
readers of tables share `tables/`, which turns text into rows. `pairs` reads the files that refer to a graph,
`node_features` those of its features, and `write` saves graphs and results.
"""
