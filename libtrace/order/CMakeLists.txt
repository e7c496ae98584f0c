ludus_library(order PUBLIC ludus::io ludus::model)
