#include "converters/typhon/gauges.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include <fmt/format.h>

namespace ludus::trace::typhon {
namespace {

using enum Behaviour;
using enum ValueKind;

constexpr std::string_view kNumberedPrefix = "gauge-0x";

constexpr std::array kGauges{
    Gauge{0x0100, "MemoryUnmanagedTotalBytes", kU64, "bytes"},
    Gauge{0x0101, "MemoryUnmanagedPeakBytes", kU64, "bytes"},
    Gauge{0x0102, "MemoryUnmanagedLiveBlocks", kU32, "count"},
    Gauge{0x0103, "MemoryFragmentationPctHundredths", kPercent, "percent_x100"},
    Gauge{0x0104, "MemoryPoolFreeBlocksStride64", kU32, "count"},
    Gauge{0x0105, "MemoryPoolFreeBlocksStride128", kU32, "count"},
    Gauge{0x0106, "MemoryPoolFreeBlocksStride256", kU32, "count"},
    Gauge{0x0107, "MemoryPoolFreeBlocksStride512", kU32, "count"},
    Gauge{0x0108, "MemoryPoolFreeBlocksStride1024", kU32, "count"},
    Gauge{0x0109, "MemoryPoolFreeBlocksStride2048", kU32, "count"},
    Gauge{0x010A, "MemoryPoolFreeBlocksStride4096", kU32, "count"},
    Gauge{0x0110, "GcHeapGen0Bytes", kU64, "bytes"},
    Gauge{0x0111, "GcHeapGen1Bytes", kU64, "bytes"},
    Gauge{0x0112, "GcHeapGen2Bytes", kU64, "bytes"},
    Gauge{0x0113, "GcHeapLohBytes", kU64, "bytes"},
    Gauge{0x0114, "GcHeapPohBytes", kU64, "bytes"},
    Gauge{0x0115, "GcHeapCommittedBytes", kU64, "bytes"},
    Gauge{0x0200, "PageCacheTotalPages", kU32, "pages", kCapacity},
    Gauge{0x0201, "PageCacheFreePages", kU32, "pages", kLevel, 0x0200},
    Gauge{0x0202, "PageCacheCleanUsedPages", kU32, "pages", kLevel, 0x0200},
    Gauge{0x0203, "PageCacheDirtyUsedPages", kU32, "pages", kLevel, 0x0200},
    Gauge{0x0204, "PageCacheExclusivePages", kU32, "pages", kLevel, 0x0200},
    Gauge{0x0205, "PageCacheEpochProtectedPages", kU32, "pages"},
    Gauge{0x0206, "PageCachePendingIoReads", kU32, "count"},
    Gauge{0x0207, "PageCacheLRUAgeTicks", kU64, "clock_units"},
    Gauge{0x0208, "PageCacheFileSizeBytes", kU64, "bytes"},
    Gauge{0x0210, "TransientStoreBytesUsed", kU64, "bytes", kLevel, 0x0211},
    Gauge{0x0211, "TransientStoreMaxBytes", kU64, "bytes", kCapacity},
    Gauge{0x0300, "WalCommitBufferUsedBytes", kU64, "bytes", kLevel, 0x0301},
    Gauge{0x0301, "WalCommitBufferCapacityBytes", kU64, "bytes", kCapacity},
    Gauge{0x0302, "WalInflightFrames", kU32, "count"},
    Gauge{0x0303, "WalStagingPoolRented", kU32, "count", kLevel, 0x0305},
    Gauge{0x0304, "WalStagingPoolPeakRented", kU32, "count"},
    Gauge{0x0305, "WalStagingPoolCapacity", kU32, "count", kCapacity},
    Gauge{0x0306, "WalStagingTotalRentsCumulative", kU64, "count", kCumulative},
    Gauge{0x0400, "TxChainActiveCount", kU32, "count"},
    Gauge{0x0401, "TxChainPoolSize", kU32, "count"},
    Gauge{0x0402, "UowRegistryActiveCount", kU32, "count"},
    Gauge{0x0403, "UowRegistryVoidCount", kU32, "count"},
    Gauge{0x0410, "TxChainCommitTotal", kU64, "count", kCumulative},
    Gauge{0x0411, "TxChainRollbackTotal", kU64, "count", kCumulative},
    Gauge{0x0412, "UowRegistryCreatedTotal", kU64, "count", kCumulative},
    Gauge{0x0413, "UowRegistryCommittedTotal", kU64, "count", kCumulative},
    Gauge{0x0414, "TxChainCreatedTotal", kU64, "count", kCumulative},
};

}  // namespace

const Gauge* FindGauge(std::uint16_t id) {
  const auto* found = std::find_if(kGauges.begin(), kGauges.end(), [id](const Gauge& gauge) { return gauge.id == id; });
  return found == kGauges.end() ? nullptr : found;
}

std::string GaugeName(std::uint16_t id) {
  const Gauge* gauge = FindGauge(id);
  return gauge != nullptr ? std::string(gauge->name) : fmt::format("{}{:04X}", kNumberedPrefix, id);
}

std::optional<std::uint16_t> GaugeNamed(std::string_view name) {
  for (const Gauge& gauge : kGauges) {
    if (gauge.name == name) return gauge.id;
  }
  if (!name.starts_with(kNumberedPrefix)) return std::nullopt;
  std::uint16_t id = 0;
  std::from_chars(name.data() + kNumberedPrefix.size(), name.data() + name.size(), id, 16);
  return GaugeName(id) == name ? std::optional(id) : std::nullopt;
}

std::string_view UnitOfKind(ValueKind kind) { return kind == kU32 ? "count" : kind == kPercent ? "percent_x100" : ""; }

}  // namespace ludus::trace::typhon
