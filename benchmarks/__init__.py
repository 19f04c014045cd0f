"""farout beside its peers, in one run. docs/benchmarks.md gives the commands and figures."""
