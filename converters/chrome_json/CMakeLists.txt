ludus_library(chrome_json PUBLIC ludus::transform PRIVATE ludus::run_members simdjson::simdjson)
# Apart from the reader, so that a program that only writes, through the probe, needs no simdjson.
set_source_files_properties(event_formatter.cpp stack_frames.cpp thread_numbers.cpp writer.cpp
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
