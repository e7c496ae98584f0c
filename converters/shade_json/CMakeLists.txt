ludus_library(shade_json PUBLIC ludus::transform)
