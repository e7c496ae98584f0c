#pragma once

#include <memory>
#include <string>
#include <vector>

#include "libtrace/io/descriptor.hpp"
#include "libtrace/probe/control.hpp"

namespace ludus::trace {

// The path goes through /proc, so the kernel decides who may record.
struct RegionFile {
  std::string path;
  std::uint64_t inode;
};
std::vector<RegionFile> FindRegionsOf(int pid);

// A probe's region, mapped and held: no other recording gets it until this ends, or the recorder dies.
class HeldRegion {
 public:
  // Throws Error if the file is no region that this version can read, or another recording holds it.
  HeldRegion(Descriptor file, const probe::Holder& holder);
  HeldRegion(const HeldRegion&) = delete;
  HeldRegion& operator=(const HeldRegion&) = delete;
  // Leaves the probe dormant, and gives back the memory that recording took.
  ~HeldRegion();

  // Takes over the capture that a launched process began by itself, or else begins one.
  void Adopt();
  void Start(const probe::Settings& settings);
  void Stop() const { probe::StopCapture(region_.header(), capture_); }

  [[nodiscard]] const probe::Region& region() const { return region_; }
  [[nodiscard]] std::uint32_t capture() const { return capture_; }

 private:
  struct Unmapper {
    std::size_t size;
    void operator()(void* memory) const;
  };

  void Map();
  void Hold();

  Descriptor file_;
  std::unique_ptr<void, Unmapper> memory_{nullptr, {0}};
  probe::Region region_;
  std::uint32_t capture_ = 0;
};

}  // namespace ludus::trace
