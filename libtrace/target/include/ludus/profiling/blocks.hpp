#pragma once

#include <optional>
#include <string_view>
#include <utility>

#include "ludus/profiling/zones.hpp"

// For script hosts: spans, tallies and callers whose names are made at run time. Names are copied.

LUDUS_PROBE_BEGIN

LUDUS_PROBE_API void Begin([[maybe_unused]] std::string_view name) noexcept LUDUS_PROBE_OR();
// Closes the calling thread's latest block of this name, or of any. Gives its nanoseconds, recorded or not.
LUDUS_PROBE_API std::optional<std::uint64_t> Finish([[maybe_unused]] std::string_view name = {}) noexcept
    LUDUS_PROBE_OR(std::nullopt);

// A block around a function, which ends even if the function throws.
template <class Function>
decltype(auto) Measure(std::string_view name, Function&& function) {
  struct Finisher {
    std::string_view block;
    ~Finisher() { Finish(block); }
  };
  Begin(name);
  const Finisher finisher{name};
  return std::forward<Function>(function)();
}

// Spans that this thread begins from now on carry the key as their argument "caller". An empty key ends that.
LUDUS_PROBE_API void SetCaller([[maybe_unused]] std::string_view key) noexcept LUDUS_PROBE_OR();

namespace detail {
#if LUDUS_PROFILING_ENABLED
// Set for good once <ludus/profiler.hpp> or the Lua module is in the process: those count even while nothing records.
extern LUDUS_PROBE_API std::atomic<bool> keeps_live_figures;
inline bool CountsTallies() noexcept { return IsCaptureActive() || keeps_live_figures.load(std::memory_order_relaxed); }
#else
constexpr bool CountsTallies() noexcept { return false; }
#endif
LUDUS_PROBE_API std::uint32_t FindTally(std::string_view /*name*/) noexcept LUDUS_PROBE_OR(0);
LUDUS_PROBE_API void AddToTally(std::uint32_t /*tally*/, std::uint64_t /*amount*/) noexcept LUDUS_PROBE_OR();
}  // namespace detail

// A count that starts again with each frame. Any thread may add to it, without contention.
class Tally {
 public:
  // The name must outlive the tally.
  explicit constexpr Tally(std::string_view name) noexcept : name_(name) {}

  void Add(std::uint64_t amount = 1) noexcept {
    if (!detail::CountsTallies()) return;
    std::uint32_t number = number_.load(std::memory_order_acquire);
    if (number == 0) number_.store(number = detail::FindTally(name_), std::memory_order_release);
    detail::AddToTally(number, amount);
  }

 private:
  std::string_view name_;
  std::atomic<std::uint32_t> number_{0};
};

inline void AddTally(std::string_view name, std::uint64_t amount = 1) noexcept { Tally(name).Add(amount); }

LUDUS_PROBE_END
