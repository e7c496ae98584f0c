ludus_library(chrome_json PUBLIC ludus::order ludus::json PRIVATE simdjson::simdjson)
