ludus_library(analysis FOLDERS spans frames series gpu profiles PUBLIC ludus::order)
