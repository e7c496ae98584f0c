#pragma once

#include <memory>
#include <string>
#include <vector>

#include "libtrace/base/error.hpp"
#include "libtrace/io/descriptor.hpp"
#include "libtrace/target/shared/control.hpp"

namespace ludus::trace {

// The path goes through /proc, so the kernel decides who may record.
struct RegionFile {
  std::string path;
  std::uint64_t inode;
};
std::vector<RegionFile> FindRegionsOf(int pid);

// Whether a process has a probe's memory mapped, which it may have without a descriptor to reach it by.
bool MapsRegion(int pid);

// A probe gives its file a size and then seals it. In between, the file can be found but not yet mapped.
bool IsSealed(const Descriptor& file);

// A probe whose memory this version cannot read.
class ForeignProbe : public Error {
 public:
  using Error::Error;
};

// A probe's region, only mapped: the program and any recording of it go on undisturbed.
class MappedRegion {
 public:
  // Throws ForeignProbe, or Error.
  explicit MappedRegion(const Descriptor& file);

  [[nodiscard]] bool IsBeingMade() const { return region_.header().magic == 0; }
  // Throws ForeignProbe.
  void CheckVersion() const;

  [[nodiscard]] const probe::Region& region() const { return region_; }

 private:
  struct Unmapper {
    std::size_t size;
    void operator()(void* memory) const;
  };

  std::unique_ptr<void, Unmapper> memory_{nullptr, {0}};
  probe::Region region_;
};

// A probe's region, mapped and held: no other recording gets it until this ends, or the recorder dies.
class HeldRegion {
 public:
  // Throws as MappedRegion does, or Error if another recording holds it.
  HeldRegion(Descriptor file, const probe::Holder& holder);
  HeldRegion(const HeldRegion&) = delete;
  HeldRegion& operator=(const HeldRegion&) = delete;
  // Leaves the probe dormant, and gives back the memory that recording took.
  ~HeldRegion();

  // Takes over the capture that a launched process began by itself, or else begins one.
  void Adopt();
  void Start(const probe::Settings& settings);
  void Stop() const { probe::StopCapture(region().header(), capture_); }

  [[nodiscard]] bool IsCapturing() const { return region().header().capture == capture_; }
  [[nodiscard]] const probe::Region& region() const { return mapped_.region(); }
  [[nodiscard]] std::uint32_t capture() const { return capture_; }

 private:
  void Hold();

  Descriptor file_;
  MappedRegion mapped_;
  std::uint32_t capture_ = 0;
};

}  // namespace ludus::trace
