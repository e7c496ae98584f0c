ludus_library(chrome_json PUBLIC ludus::transform PRIVATE ludus::run_members simdjson::simdjson)
# Apart from the reader, so that a program that only writes, through the probe, needs no simdjson.
set(chrome_json_writing event_formatter.cpp stack_frames.cpp thread_numbers.cpp viewer_losses.cpp writer.cpp)
set_source_files_properties(${chrome_json_writing} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
set(chrome_json_writing ${chrome_json_writing} PARENT_SCOPE)
