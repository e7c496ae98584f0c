ludus_library(benchmarks PUBLIC ludus::transform)
