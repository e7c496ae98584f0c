#include "ludus/profiling/gauges.hpp"

#include <cstring>

#include "libtrace/target/probe/on_demand.hpp"
#include "libtrace/target/probe/registry.hpp"
#include "libtrace/target/probe/thread.hpp"

namespace ludus::profiling {
inline namespace v1 {
namespace {

using probe::Word;

// For each stable id, a hash of the name that has it.
constinit probe::OnDemand<std::array<std::atomic<std::uint32_t>, UINT16_MAX + 1>> name_hashes;

bool Declare(const GaugeDescriptor& gauge, const std::uint64_t* capacity) {
  auto* const hashes = name_hashes.Get();
  if (hashes == nullptr) return false;
  std::atomic<std::uint32_t>& declared = (*hashes)[gauge.Id];
  probe::Defining wanted{.kind = probe::DefinitionKind::kGauge, .name = gauge.Name, .detail = gauge.BoundedBy};
  std::uint32_t owner = 0;
  const std::uint32_t name_hash = HashZoneName(gauge.Name) | 1U;
  if (gauge.Name.empty() || (!declared.compare_exchange_strong(owner, name_hash) && owner != name_hash)) return false;
  wanted.rest.number = gauge.Id;
  wanted.rest.value_kind = static_cast<std::uint8_t>(gauge.Kind);
  wanted.rest.behaviour = static_cast<std::uint8_t>(gauge.Behaviour);
  wanted.rest.has_value = capacity != nullptr ? 1 : 0;
  wanted.rest.value = capacity != nullptr ? *capacity : 0;
  const probe::Definition* const definition = probe::Define(wanted);
  if (definition != nullptr && definition->number == gauge.Id) return true;
  if (owner == 0) declared = 0;
  return false;
}

}  // namespace

bool DeclareGauge(const GaugeDescriptor& gauge) noexcept { return Declare(gauge, nullptr); }

bool DeclareCapacity(GaugeId id, std::string_view name, GaugeValueKind kind, std::uint64_t capacity) noexcept {
  return Declare({id, name, kind, GaugeBehaviour::kCapacity}, &capacity);
}

bool RecordGauges(BorrowedView<const GaugeValue> values) noexcept {
  const probe::Writer writer;
  const std::size_t words = values.size() * (sizeof(GaugeValue) / sizeof(Word));
  Word* const payload = writer ? writer.TryStart(probe::RecordType::kGauges, 0, words, values.size()) : nullptr;
  if (payload == nullptr) return false;
  if (words > 0) std::memcpy(payload, values.begin(), words * sizeof(Word));
  writer.Commit(words);
  return true;
}

}  // namespace v1
}  // namespace ludus::profiling
