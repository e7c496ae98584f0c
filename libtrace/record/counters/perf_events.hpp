#pragma once

#include <string>
#include <vector>

#include "libtrace/io/descriptor.hpp"
#include "libtrace/record/counters/perf_kernel.hpp"

namespace ludus::trace {

struct PerfEvent {
  // How one kind of core is asked for the event.
  struct Encoding {
    perf_event_attr attr{};
    const CoreKind* kind = nullptr;  // Null if it counts on every core.
  };

  std::string name;  // As the user typed it.
  std::string unit{};
  std::vector<Encoding> encodings{};  // None if this processor lacks the event.
  bool asks_for_kernel = false;       // By a modifier.
};

const std::vector<std::string>& DefaultEventNames();

// perf's generic names, raw codes (r00c0), PMU/TERMS/ and all that libpfm4 knows, each with perf's modifiers. Throws
// Error for a name that no processor has.
PerfEvent ResolveEvent(const std::string& name, PerfKernel& kernel = ThisKernel());

struct EventListing {
  std::string name;
  std::string source;
  std::string description;
};

// The generic events, and with `native` this processor's own too.
std::vector<EventListing> KnownEvents(bool native);

struct OpenedEvent {
  std::vector<Descriptor> descriptors{};         // None if it could not be opened.
  std::vector<PerfEvent::Encoding> encodings{};  // Of each descriptor, as it was opened.
  std::vector<const CoreKind*> uncovered{};      // The kinds of core on which it is not counted.
  bool kernel_excluded = false;                  // Though it was asked for.
  int error = 0;
  std::string reason{};  // The cause and the remedy.
};

// Counts a thread (0: the caller) and all that it goes on to create, from now or from its next exec.
OpenedEvent OpenEvent(const PerfEvent& event, int thread, bool from_exec, PerfKernel& kernel = ThisKernel());

// perf_event_open. Where only user space may be measured, it changes `attr` to ask for no more.
int OpenAsPermitted(perf_event_attr& attr, int thread, int cpu, PerfKernel& kernel);
// The cause and the remedy of an error from that.
std::string ExplainRefusal(int error, int thread, PerfKernel& kernel);

// Such as "cpu_atom and cpu_lowpower cores".
std::string DescribeKinds(const std::vector<const CoreKind*>& kinds);

}  // namespace ludus::trace
