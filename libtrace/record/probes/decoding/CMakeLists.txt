ludus_library(probe_reader PUBLIC ludus::model ludus_probe_layout)
