#pragma once

#include <linux/perf_event.h>

#include <string>
#include <vector>

#include "libtrace/io/descriptor.hpp"

namespace ludus::trace {

struct PerfEvent {
  std::string name;  // As the user typed it.
  std::string unit{};
  // One for each kind of core. None if this processor lacks the event.
  std::vector<perf_event_attr> encodings{};
};

const std::vector<std::string>& DefaultEventNames();

// perf's generic names, raw codes (r00c0) and all that libpfm4 knows. Throws Error for a name that no processor has.
PerfEvent ResolveEvent(const std::string& name);

struct EventListing {
  std::string name;
  std::string source;
  std::string description;
};

// The generic events, and with `native` this processor's own too.
std::vector<EventListing> KnownEvents(bool native);

struct OpenedEvent {
  std::vector<Descriptor> descriptors;  // For each encoding; none if it could not be opened.
  bool kernel_excluded = false;         // Though it was asked for.
  int error = 0;
  std::string reason;  // The cause and the remedy.
};

// perf_event_open. Where only user space may be measured, it changes `attr` to ask for no more.
int OpenAsPermitted(perf_event_attr& attr, int thread, int cpu);
// The cause and the remedy of an error from that.
std::string ExplainRefusal(int error);

// Counts a thread (0: the caller) and all that it goes on to create, from now or from its next exec.
OpenedEvent OpenEvent(const PerfEvent& event, int thread, bool from_exec);

}  // namespace ludus::trace
