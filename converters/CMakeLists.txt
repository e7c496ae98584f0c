add_subdirectory(run_members)
add_subdirectory(chrome_json)
add_subdirectory(perfetto)
add_subdirectory(sgpt)
add_subdirectory(shade_json)
add_subdirectory(typhon)
add_subdirectory(callgrind)
add_subdirectory(perf_data)
add_subdirectory(benchmarks)
add_subdirectory(probe_export)
add_subdirectory(profile)
add_subdirectory(pprof)
add_subdirectory(speedscope)
add_subdirectory(folded)
add_subdirectory(cpuprofile)
add_subdirectory(ninja_log)
add_subdirectory(table)
add_subdirectory(csv)
add_subdirectory(ndjson)

ludus_library(converters PUBLIC ludus::transform PRIVATE ludus::benchmarks ludus::callgrind ludus::chrome_json
  ludus::cpuprofile ludus::ninja_log
  ludus::csv ludus::folded ludus::ndjson ludus::perfetto ludus::pprof ludus::sgpt ludus::shade_json ludus::speedscope
  ludus::perf_data ludus::typhon)
