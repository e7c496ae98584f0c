#include "libtrace/target/heap/backtrace.hpp"

#include <link.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <bit>
#include <cerrno>
#include <cstring>

#include "libtrace/target/heap/accounts.hpp"
#include "libtrace/target/heap/frame_steps.hpp"
#include "libtrace/target/shared/control.hpp"

namespace ludus::heap {

// From glibc 2.35. It takes no lock, so it cannot hang the child of a fork as dl_iterate_phdr can.
struct FoundObject {
  std::uint64_t flags;
  const ElfW(Ehdr) * start;
  const void* end;
  const link_map* map;
  std::array<std::uint64_t, 16> rest;
};
extern "C" [[gnu::weak]] int FindObject(std::uintptr_t address, FoundObject* found) __asm__("_dl_find_object");

namespace {

// A frame pointer further off than this is some other value.
constexpr std::uintptr_t kLargestFrame = 256U << 20U;
// Pointer authentication signs a return address in the bits above these.
constexpr std::uintptr_t kAddressMask = (std::uintptr_t{1} << 48U) - 1;
// In place of a place in the shim.
constexpr Word kOwnCode = 0;

// What is known of one return address. Threads write it without a lock, so `check` tells a torn entry from a whole one.
struct KnownAddress {
  std::atomic<Word> check, step, place;
};

constinit std::array<KnownAddress, 1U << 14U> known_addresses{};
constinit std::atomic<Word> unloads{0};

struct Segment {
  std::uintptr_t address;  // That was asked about.
  const char* path = nullptr;
  Word offset = 0;
  const std::uint8_t* frame_index = nullptr;

  bool FindIn(const char* name, std::uintptr_t bias, std::span<const ElfW(Phdr)> headers) {
    for (const ElfW(Phdr) & header : headers) {
      const std::uintptr_t within = address - bias - header.p_vaddr;
      if (header.p_type == PT_GNU_EH_FRAME) frame_index = reinterpret_cast<const std::uint8_t*>(bias + header.p_vaddr);
      if (header.p_type != PT_LOAD || within >= header.p_memsz) continue;
      path = name;
      offset = header.p_offset + within;
    }
    return path != nullptr;
  }
};

Segment SegmentAt(std::uintptr_t address) {
  Segment segment{address};
  if (FindObject == nullptr) {
    const auto look_in = [](dl_phdr_info* module, std::size_t /*size*/, void* found) {
      Segment& wanted = *static_cast<Segment*>(found) = {static_cast<Segment*>(found)->address};
      return wanted.FindIn(module->dlpi_name, module->dlpi_addr, {module->dlpi_phdr, module->dlpi_phnum}) ? 1 : 0;
    };
    dl_iterate_phdr(look_in, &segment);
  } else if (FoundObject found{}; FindObject(address, &found) == 0) {
    // The program itself may be found as one of its segments alone.
    const bool is_program = found.map->l_prev == nullptr;
    const auto* const headers = reinterpret_cast<const ElfW(Phdr)*>(
        is_program ? getauxval(AT_PHDR) : reinterpret_cast<std::uintptr_t>(found.start) + found.start->e_phoff);
    segment.FindIn(found.map->l_name, found.map->l_addr,
                   {headers, is_program ? getauxval(AT_PHNUM) : found.start->e_phnum});
  }
  return segment;
}

// Zero if there is no room for it. The first module is the program, to which the loader gives no name.
Word NumberOfModule(CallLedger& calls, const char* path) {
  if (*path == 0) return 1;
  const Locked locked;
  const std::uint32_t used = calls.modules_used;
  for (std::uint32_t index = 0; index < used; ++index) {
    if (std::strcmp(calls.modules[index].data(), path) == 0) return index + 1;
  }
  const std::size_t size = std::strlen(path);
  if (used == CallLedger::kMostModules || size >= sizeof(CallLedger::Path)) return 0;
  std::memcpy(calls.modules[used].data(), path, size);
  return calls.modules_used = used + 1;
}

// False if the address lies in no module.
[[gnu::noinline]] bool LookUp(CallLedger& calls, std::uintptr_t address, Word& step, Word& place) {
  static constinit std::atomic<const std::uint8_t*> own_index{nullptr};
  if (own_index == nullptr) own_index = SegmentAt(reinterpret_cast<std::uintptr_t>(&Backtrace)).frame_index;
  const Segment segment = SegmentAt(address);
  if (segment.path == nullptr) return false;
  step = std::bit_cast<Word>(StepAt(segment.frame_index, address));
  const Word module = segment.frame_index == own_index ? 0 : NumberOfModule(calls, segment.path);
  place = module != 0 ? module << kOffsetBits | segment.offset : kOwnCode;
  return module != 0 || segment.frame_index == own_index;
}

// The pages of a thread's stack that are known to be readable. A program that switches stacks by itself leaves tables
// that lead past the end of one, so each page is tried before it is read.
struct ReadableStack {
  static constexpr std::uintptr_t kPage = 4096;

  std::uintptr_t begin, end;

  void StartAt(std::uintptr_t stack) {
    if (stack - begin >= end - begin) begin = end = stack / kPage * kPage;
  }

  // Zero if it cannot be read.
  std::uintptr_t WordAt(std::uintptr_t address) {
    if (address < begin || address % sizeof address != 0 || address - begin > kLargestFrame + (end - begin)) return 0;
    for (; address >= end; end += kPage) {
      // The kernel reads the set before it refuses the request, and so says whether it could.
      const probe::KeepErrno keep_errno;
      if (syscall(SYS_rt_sigprocmask, -1, end, nullptr, sizeof(std::uint64_t)) == 0 || errno != EINVAL) return 0;
    }
    return *reinterpret_cast<const std::uintptr_t*>(address);
  }
};
[[gnu::tls_model("initial-exec")]] constinit __thread ReadableStack readable{};

}  // namespace

[[gnu::noinline]] std::size_t Backtrace(CallLedger& calls, std::span<Word> places) {
  auto stack = reinterpret_cast<std::uintptr_t>(__builtin_dwarf_cfa());
  auto address = reinterpret_cast<std::uintptr_t>(__builtin_return_address(0));
  std::uintptr_t frame_pointer = *static_cast<const std::uintptr_t*>(__builtin_frame_address(0));
  readable.StartAt(stack);
  const Word generation = unloads.load(std::memory_order_relaxed) << 48U;
  std::size_t count = 0;
  while (count + 1 < places.size()) {
    // A return address may be the first of another line, or of another function.
    address = (address & kAddressMask) - 1;
    KnownAddress& known = known_addresses[(address * 0x9E3779B97F4A7C15U >> 32U) % known_addresses.size()];
    Word bits = known.step.load(std::memory_order_relaxed);
    Word place = known.place.load(std::memory_order_relaxed);
    const auto check = [&] { return address ^ generation ^ bits * 0xD6E8FEB86659FD93U ^ place * 0xC2B2AE3D27D4EB4FU; };
    if (known.check.load(std::memory_order_relaxed) != check()) [[unlikely]] {
      if (!LookUp(calls, address, bits, place)) break;
      known.step.store(bits, std::memory_order_relaxed);
      known.place.store(place, std::memory_order_relaxed);
      known.check.store(check(), std::memory_order_relaxed);
    }
    if (place != kOwnCode) places[count++] = place;
    const auto step = std::bit_cast<FrameStep>(bits);
    if (step.base == FrameStep::kOutermost) return count;
    if (step.base == FrameStep::kUnknown) break;
    if (step.base != FrameStep::kStackPointer && frame_pointer - stack > kLargestFrame) break;
    std::uintptr_t frame = (step.base == FrameStep::kStackPointer ? stack : frame_pointer) + step.offset;
    if (step.base == FrameStep::kStoredByFramePointer) {
      frame = readable.WordAt(frame);
      frame_pointer = readable.WordAt(frame_pointer);
    }
    if (frame <= stack || frame - stack > kLargestFrame) break;
    const std::uintptr_t return_address_at = frame + 8 * std::intptr_t{step.return_address_at};
    if (step.frame_pointer_at != 0)
      frame_pointer = readable.WordAt(return_address_at + 8 * std::intptr_t{step.frame_pointer_at});
    address = readable.WordAt(return_address_at);
    stack = frame;
    if (address == 0 && return_address_at < readable.end) return count;
    if (address == 0) break;
  }
  places[count] = count + 1 == places.size() ? kDeeperThanKept : kNoUnwindTable;
  return count + 1;
}

void ForgetLoadedCode() { ++unloads; }

}  // namespace ludus::heap
