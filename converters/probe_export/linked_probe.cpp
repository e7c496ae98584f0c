#include "libtrace/target/shared/probe_entry.hpp"

// Alone in its file, so that the shared libraries can put shared/found_probe.cpp in its place.
const ludus::probe::Entry& ludus::probe::TheProbe() { return *ludus_probe_entry(); }
