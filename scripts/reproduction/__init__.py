"""The tables and figures of the PIC and PMIS papers. `published/` has the figures that they print."""
