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
    Gauge{0x0100, "MemoryUnmanagedTotalBytes", kWide, "bytes"},
    Gauge{0x0101, "MemoryUnmanagedPeakBytes", kWide, "bytes"},
    Gauge{0x0102, "MemoryUnmanagedLiveBlocks", kNarrow, "count"},
    Gauge{0x0103, "MemoryFragmentationPctHundredths", kPercent, "percent_x100"},
    Gauge{0x0104, "MemoryPoolFreeBlocksStride64", kNarrow, "count"},
    Gauge{0x0105, "MemoryPoolFreeBlocksStride128", kNarrow, "count"},
    Gauge{0x0106, "MemoryPoolFreeBlocksStride256", kNarrow, "count"},
    Gauge{0x0107, "MemoryPoolFreeBlocksStride512", kNarrow, "count"},
    Gauge{0x0108, "MemoryPoolFreeBlocksStride1024", kNarrow, "count"},
    Gauge{0x0109, "MemoryPoolFreeBlocksStride2048", kNarrow, "count"},
    Gauge{0x010A, "MemoryPoolFreeBlocksStride4096", kNarrow, "count"},
    Gauge{0x0110, "GcHeapGen0Bytes", kWide, "bytes"},
    Gauge{0x0111, "GcHeapGen1Bytes", kWide, "bytes"},
    Gauge{0x0112, "GcHeapGen2Bytes", kWide, "bytes"},
    Gauge{0x0113, "GcHeapLohBytes", kWide, "bytes"},
    Gauge{0x0114, "GcHeapPohBytes", kWide, "bytes"},
    Gauge{0x0115, "GcHeapCommittedBytes", kWide, "bytes"},
    Gauge{0x0200, "PageCacheTotalPages", kNarrow, "pages", kCapacity},
    Gauge{0x0201, "PageCacheFreePages", kNarrow, "pages", kLevel, 0x0200},
    Gauge{0x0202, "PageCacheCleanUsedPages", kNarrow, "pages", kLevel, 0x0200},
    Gauge{0x0203, "PageCacheDirtyUsedPages", kNarrow, "pages", kLevel, 0x0200},
    Gauge{0x0204, "PageCacheExclusivePages", kNarrow, "pages", kLevel, 0x0200},
    Gauge{0x0205, "PageCacheEpochProtectedPages", kNarrow, "pages"},
    Gauge{0x0206, "PageCachePendingIoReads", kNarrow, "count"},
    Gauge{0x0207, "PageCacheLRUAgeTicks", kWide, "clock_units"},
    Gauge{0x0208, "PageCacheFileSizeBytes", kWide, "bytes"},
    Gauge{0x0210, "TransientStoreBytesUsed", kWide, "bytes", kLevel, 0x0211},
    Gauge{0x0211, "TransientStoreMaxBytes", kWide, "bytes", kCapacity},
    Gauge{0x0300, "WalCommitBufferUsedBytes", kWide, "bytes", kLevel, 0x0301},
    Gauge{0x0301, "WalCommitBufferCapacityBytes", kWide, "bytes", kCapacity},
    Gauge{0x0302, "WalInflightFrames", kNarrow, "count"},
    Gauge{0x0303, "WalStagingPoolRented", kNarrow, "count", kLevel, 0x0305},
    Gauge{0x0304, "WalStagingPoolPeakRented", kNarrow, "count"},
    Gauge{0x0305, "WalStagingPoolCapacity", kNarrow, "count", kCapacity},
    Gauge{0x0306, "WalStagingTotalRentsCumulative", kWide, "count", kCumulative},
    Gauge{0x0400, "TxChainActiveCount", kNarrow, "count"},
    Gauge{0x0401, "TxChainPoolSize", kNarrow, "count"},
    Gauge{0x0402, "UowRegistryActiveCount", kNarrow, "count"},
    Gauge{0x0403, "UowRegistryVoidCount", kNarrow, "count"},
    Gauge{0x0410, "TxChainCommitTotal", kWide, "count", kCumulative},
    Gauge{0x0411, "TxChainRollbackTotal", kWide, "count", kCumulative},
    Gauge{0x0412, "UowRegistryCreatedTotal", kWide, "count", kCumulative},
    Gauge{0x0413, "UowRegistryCommittedTotal", kWide, "count", kCumulative},
    Gauge{0x0414, "TxChainCreatedTotal", kWide, "count", kCumulative},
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

std::string_view UnitOfKind(ValueKind kind) {
  return kind == kNarrow ? "count" : kind == kPercent ? "percent_x100" : "";
}

}  // namespace ludus::trace::typhon
