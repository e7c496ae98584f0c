#pragma once

#include <sys/types.h>

#include <string_view>

#include "libtrace/target/probe/region_views.hpp"
#include "libtrace/target/shared/handover.hpp"

// The probe's state for the whole process. Nothing here or in the rest of the probe may need the C++ runtime.

namespace ludus::probe {

// What BeginCapture made, for the exporter to read once it has stopped.
struct OwnCapture {
  std::atomic<std::uint32_t> number{0};
  Buffer buffer;
  std::size_t mapped_bytes = 0;
  bool use_tsc = false;
  ClockPair began;
  ClockPair ended;
};

struct Process {
  Header* header;  // The region's, or else one that no recorder sees.
  bool has_region = false;
  RegionViews views{};
  int file = -1;
  ino_t inode = 0;
  bool buffer_was_cut = false;  // By a limit of the process's.
  RecorderLink link{};
  bool sees_recorder = false;
  std::atomic<Failure> unreported{Failure::kNone};  // Why the recorder that launched it did not get the region.
  OwnCapture own{};
};
extern Process process;

// Runs before main; earlier callers get it done sooner. False if there is no memory for a region.
bool Initialize();

// If the recorder that launched the process did not get its region, tells it why, stops capturing, and gives true.
bool GiveUpIfUnheard();

// The region's descriptor, or -1 if it has none or the program has closed it.
int RegionFile();

// Whether another process holds the probe, or is about to.
bool IsHeldByRecorder();

void DiscardOwnCapture();

}  // namespace ludus::probe
