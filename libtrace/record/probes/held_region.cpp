#include "libtrace/record/probes/held_region.hpp"

#include <sys/mman.h>
#include <sys/stat.h>

#include <cstring>

#include <fmt/format.h>

#include "libtrace/base/error.hpp"
#include "libtrace/base/utf8.hpp"
#include "libtrace/io/clock.hpp"
#include "libtrace/record/process/own_limits.hpp"
#include "libtrace/record/process/proc.hpp"

namespace ludus::trace {
namespace {

constexpr const char* kOtherProbeVersion =
    "its probe is of another version; build it with the probe that came with this ludus-prof";

// Address space that must remain beside the regions, or the recorder itself would run out of memory.
constexpr std::size_t kHeadroomBytes = 32U << 20U;

template <std::size_t kSize>
std::string TextOf(const std::array<char, kSize>& text) {
  return ToValidUtf8({text.data(), strnlen(text.data(), kSize)});
}

std::string Describe(const probe::Holder holder) {
  const std::time_t started = holder.started_unix_ns / 1'000'000'000;
  std::tm calendar{};
  std::array<char, 40> date{};
  if (gmtime_r(&started, &calendar) != nullptr) std::strftime(date.data(), date.size(), "%FT%TZ", &calendar);
  return fmt::format("label \"{}\", owner {}, started at {}, held for {:.1f} seconds", TextOf(holder.label),
                     TextOf(holder.owner), date.data(),
                     (static_cast<double>(ClockNs()) - static_cast<double>(holder.started_ns)) / 1e9);
}

}  // namespace

std::vector<RegionFile> FindRegionsOf(int pid) {
  const std::string wanted = fmt::format("/memfd:{} (deleted)", probe::kRegionName);
  std::vector<RegionFile> regions;
  // A process whose first thread has left shows its files only under the others.
  for (const int thread : ThreadsOf(pid)) {
    const std::string folder = fmt::format("/proc/{}/task/{}/fd", pid, thread);
    const std::vector<int> numbers = NumbersIn(folder);
    for (const int number : numbers) {
      const std::string path = fmt::format("{}/{}", folder, number);
      std::array<char, 64> target{};
      struct stat status {};
      if (readlink(path.c_str(), target.data(), target.size() - 1) < 0 || target.data() != wanted) continue;
      if (stat(path.c_str(), &status) == 0 && status.st_size > 0) regions.push_back({path, status.st_ino});
    }
    if (!numbers.empty()) break;
  }
  return regions;
}

bool MapsRegion(int pid) {
  const std::string maps = ReadSmallFile(fmt::format("/proc/{}/maps", pid)).value_or("");
  return maps.find(fmt::format("/memfd:{} ", probe::kRegionName)) != std::string::npos;
}

bool IsSealed(const Descriptor& file) {
  const int seals = fcntl(file.get(), F_GET_SEALS);
  return seals >= 0 && (seals & F_SEAL_SHRINK) != 0;
}

void MappedRegion::Unmapper::operator()(void* memory) const { munmap(memory, size); }

// The layout follows from the size, which is sealed, and not from anything that the program could change.
MappedRegion::MappedRegion(const Descriptor& file) {
  struct stat status {};
  if (!IsSealed(file) || fstat(file.get(), &status) != 0) throw Error("its probe's memory is not sealed");
  const auto size = static_cast<std::size_t>(status.st_size);
  auto chunks = static_cast<std::uint32_t>(std::min<std::size_t>(size / probe::kChunkBytes, probe::kMostChunks));
  while (chunks > 0 && probe::Region::SizeFor(chunks) > size) --chunks;
  if (chunks == 0 || probe::Region::SizeFor(chunks) != size) throw ForeignProbe(kOtherProbeVersion);
  void* const memory =
      mmap(nullptr, size + kHeadroomBytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE, file.get(), 0);
  if (memory == MAP_FAILED && errno == ENOMEM)
    throw Error("the recorder had no address space for its probe's memory; raise ulimit -v, or lower --buffer");
  if (memory == MAP_FAILED) throw SystemError("cannot map its probe's memory", errno);
  const auto page = static_cast<std::size_t>(getpagesize());
  munmap(static_cast<char*>(memory) + (size + page - 1) / page * page, kHeadroomBytes);
  memory_ = {memory, {size}};
  madvise(memory, size, MADV_DONTFORK);
  region_ = probe::Region(memory, chunks);
}

void MappedRegion::CheckVersion() const {
  for (int tries = 0; tries < 100 && IsBeingMade(); ++tries) usleep(1000);
  if (region_.header().magic != probe::kMagic)
    throw ForeignProbe("its probe is of another version, or the program has overwritten the probe's memory");
  if (region_.header().version != probe::kVersion) throw ForeignProbe(kOtherProbeVersion);
}

HeldRegion::HeldRegion(Descriptor file, const probe::Holder& holder) : file_(std::move(file)), mapped_(file_) {
  mapped_.CheckVersion();
  Hold();
  region().header().holder = holder;
  // The lock needs a descriptor. Without one to spare, the probe is held in the way that it is before the lock.
  const bool keeps_lock = CanSpare(file_);
  region().header().expected_holder = keeps_lock ? 0 : getpid();
  if (!keeps_lock) file_.Close();
}

void HeldRegion::Hold() {
  const probe::Header& header = region().header();
  const auto awaits_another = [&] {
    return header.expected_holder != getpid() && probe::AwaitsHolder(header.expected_holder);
  };
  for (int tries = 0; tries < 200 && awaits_another(); ++tries) usleep(1000);
  if (awaits_another())
    throw Error(fmt::format("its probe is held by process {}, which launched it", header.expected_holder.load()));
  if (!probe::SetLock(file_.get(), F_WRLCK))
    throw Error("its probe is held by another recording: " + Describe(header.holder));
}

// It is 1 in a fresh region, whatever the program has written there since.
void HeldRegion::Adopt() { capture_ = 1; }

void HeldRegion::Start(const probe::Settings& settings) {
  capture_ = probe::PrepareCapture(region(), settings);
  region().header().capture = capture_;
}

HeldRegion::~HeldRegion() {
  Stop();
  region().header().expected_holder = 0;
  const probe::Buffer& buffer = region().buffer;
  madvise(buffer.words, buffer.size * probe::kChunkBytes, MADV_REMOVE);
}

}  // namespace ludus::trace
