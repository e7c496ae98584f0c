#pragma once

#include <atomic>
#include <memory_resource>
#include <new>
#include <string_view>

#include "ludus/profiling/config.hpp"

// Accounts of who holds memory. They are kept whether or not anything records, and even with profiling compiled out.

LUDUS_PROBE_BEGIN

enum class MemoryValidity : std::uint64_t { kValid, kSaturated, kAccountingError };

// Once the validity is not kValid, the rest means nothing.
struct MemoryFigures {
  MemoryValidity Validity;
  std::uint64_t LiveRequestedBytes;
  std::uint64_t LiveBlocks;
  std::uint64_t PeakRequestedBytes;
  std::uint64_t AllocatedBytes;
  std::uint64_t FreedBytes;
  std::uint64_t AllocationCount;
  std::uint64_t FreeCount;
  std::uint64_t FailureCount;
  std::uint64_t RejectedCount;
};

class MemoryDomain;

namespace detail {
LUDUS_PROBE_API bool RegisterDomain(const MemoryDomain*, std::string_view /*name*/) noexcept LUDUS_PROBE_OR(false);
LUDUS_PROBE_API void UnregisterDomain(const MemoryDomain*) noexcept LUDUS_PROBE_OR();
}  // namespace detail

class MemoryDomain {
 public:
  explicit MemoryDomain(std::string_view name) noexcept { registered_ = detail::RegisterDomain(this, name); }
  MemoryDomain(const MemoryDomain&) = delete;
  MemoryDomain& operator=(const MemoryDomain&) = delete;
  ~MemoryDomain() { detail::UnregisterDomain(this); }

  // False if another domain has the name, or there are too many: RecordMemoryGauges then leaves this one out.
  [[nodiscard]] bool IsRegistered() const noexcept { return registered_; }

  void OnAllocate(std::uint64_t bytes) noexcept {
    Raise(allocated_bytes_, bytes);
    Raise(allocations_, 1);
    Raise(live_blocks_, 1);
    const std::uint64_t live = Raise(live_bytes_, bytes);
    for (std::uint64_t peak = peak_bytes_.load(kRelaxed); peak < live;) {
      if (peak_bytes_.compare_exchange_weak(peak, live, kRelaxed)) break;
    }
  }
  void OnFree(std::uint64_t bytes) noexcept {
    Lower(live_bytes_, bytes);
    Lower(live_blocks_, 1);
    Raise(freed_bytes_, bytes);
    Raise(frees_, 1);
  }
  // The memory was not to be had.
  void OnFailure() noexcept { Raise(failures_, 1); }
  // The request was refused without trying.
  void OnRejection() noexcept { Raise(rejections_, 1); }

  // Each figure is read by itself, so they add up exactly only while no thread allocates or frees.
  [[nodiscard]] MemoryFigures Figures() const noexcept {
    return {validity_.load(kRelaxed),    live_bytes_.load(kRelaxed),      live_blocks_.load(kRelaxed),
            peak_bytes_.load(kRelaxed),  allocated_bytes_.load(kRelaxed), freed_bytes_.load(kRelaxed),
            allocations_.load(kRelaxed), frees_.load(kRelaxed),           failures_.load(kRelaxed),
            rejections_.load(kRelaxed)};
  }

 private:
  using Count = std::atomic<std::uint64_t>;
  static constexpr std::memory_order kRelaxed = std::memory_order_relaxed;

  std::uint64_t Raise(Count& count, std::uint64_t amount) noexcept {
    const std::uint64_t sum = count.fetch_add(amount, kRelaxed) + amount;
    if (sum < amount) Invalidate(MemoryValidity::kSaturated);
    return sum;
  }
  void Lower(Count& count, std::uint64_t amount) noexcept {
    if (count.fetch_sub(amount, kRelaxed) < amount) Invalidate(MemoryValidity::kAccountingError);
  }
  void Invalidate(MemoryValidity why) noexcept {
    MemoryValidity valid = MemoryValidity::kValid;
    validity_.compare_exchange_strong(valid, why, kRelaxed);
  }

  std::atomic<MemoryValidity> validity_{MemoryValidity::kValid};
  Count live_bytes_{0}, live_blocks_{0}, peak_bytes_{0}, allocated_bytes_{0}, freed_bytes_{0};
  Count allocations_{0}, frees_{0}, failures_{0}, rejections_{0};
  bool registered_ = false;
};

// Passes requests on, and accounts for them in a domain. One larger than `largest_request` is rejected.
class DomainResource final : public std::pmr::memory_resource {
 public:
  explicit DomainResource(MemoryDomain& domain, std::pmr::memory_resource* upstream = std::pmr::new_delete_resource(),
                          std::size_t largest_request = PTRDIFF_MAX) noexcept
      : domain_(domain), upstream_(upstream), largest_request_(largest_request) {}

 private:
  void* do_allocate(std::size_t bytes, std::size_t alignment) override {
    if (bytes > largest_request_) {
      domain_.OnRejection();
      return std::pmr::null_memory_resource()->allocate(bytes, alignment);  // Throws bad_alloc.
    }
    // In place of a catch, which a program built without exceptions could not compile.
    struct Attempt {
      MemoryDomain& domain;
      std::size_t size;
      void* block;
      ~Attempt() { block != nullptr ? domain.OnAllocate(size) : domain.OnFailure(); }
    } attempt{domain_, bytes, nullptr};
    return attempt.block = upstream_->allocate(bytes, alignment);
  }
  void do_deallocate(void* block, std::size_t bytes, std::size_t alignment) override {
    domain_.OnFree(bytes);
    upstream_->deallocate(block, bytes, alignment);
  }
  [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  MemoryDomain& domain_;
  std::pmr::memory_resource* upstream_;
  std::size_t largest_request_;
};

// Samples every registered domain under one timestamp. False if nothing records, or the sample was dropped.
LUDUS_PROBE_API bool RecordMemoryGauges() noexcept LUDUS_PROBE_OR(false);
// Notes in the capture's coverage manifest that no domain accounts for this way of allocating.
LUDUS_PROBE_API void ExcludeFromMemoryGauges([[maybe_unused]] std::string_view path,
                                             [[maybe_unused]] std::string_view reason) noexcept LUDUS_PROBE_OR();

LUDUS_PROBE_END
