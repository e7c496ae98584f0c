#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "libtrace/record/process/meter.hpp"

namespace ludus::trace {

class PreloadedLibrary;
class ProbeManifest;

// The memory domain "heap": what a launched process and its descendants ask of malloc and new.
class HeapMeter : public Meter {
 public:
  // The program must have these NAME=VALUE in its environment, and the shim preloaded.
  [[nodiscard]] virtual std::vector<std::string> Variables() const = 0;
  // `program` is the path of what is run. The manifest gets what the domain cannot see.
  virtual void Start(const Subject& subject, const std::string& program, ProbeManifest& manifest) = 0;
};

struct HeapOptions {
  bool stacks = false;
  std::optional<std::uint64_t> interval{};  // Between their samples, in bytes.
  bool no_inline = false;
};

std::unique_ptr<HeapMeter> MakeHeapMeter(const PreloadedLibrary& shim, const HeapOptions& options);

}  // namespace ludus::trace
