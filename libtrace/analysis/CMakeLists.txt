ludus_library(analysis FOLDERS spans frames series gpu profiles tasks PUBLIC ludus::order)
