#include "ludus/profiling/memory.hpp"

#include <pthread.h>
#include <sched.h>

#include <cstring>

#include "libtrace/target/probe/registry.hpp"
#include "libtrace/target/probe/thread.hpp"

namespace ludus::profiling {
inline namespace v1 {
namespace {

using probe::Word;

static_assert(sizeof(MemoryFigures) == (probe::kDomainWords - 1) * sizeof(Word));

// A place keeps its name for good, and holds whichever domain has that name now.
struct Place {
  std::atomic<std::uint32_t> id{0};
  std::atomic<const MemoryDomain*> domain{nullptr};
};
constinit std::array<Place, 128> places{};

// Threads inside RecordMemoryGauges, which a domain must outlive.
constinit std::atomic<std::uint32_t> samplers{0};

[[gnu::constructor]] void ForgetSamplersAtFork() {
  pthread_atfork(nullptr, nullptr, [] { samplers = 0; });
}

}  // namespace

bool detail::RegisterDomain(const MemoryDomain* domain, std::string_view name) noexcept {
  if (name.empty()) return false;
  const probe::Definition* const definition = probe::Define({.kind = probe::DefinitionKind::kDomain, .name = name});
  if (definition == nullptr) return false;
  for (Place& place : places) {
    if (std::uint32_t id = 0; !place.id.compare_exchange_strong(id, definition->id) && id != definition->id) continue;
    const MemoryDomain* vacant = nullptr;
    return place.domain.compare_exchange_strong(vacant, domain);
  }
  return false;
}

void detail::UnregisterDomain(const MemoryDomain* domain) noexcept {
  for (Place& place : places) {
    if (place.domain == domain) place.domain = nullptr;
  }
  while (samplers != 0) sched_yield();
}

bool RecordMemoryGauges() noexcept {
  const probe::Writer writer;
  if (!writer) return false;
  std::size_t count = 0;
  while (count < places.size() && places[count].id != 0) ++count;
  const std::size_t words = count * probe::kDomainWords;
  Word* payload = writer.TryStart(probe::RecordType::kMemory, 0, words, count);
  if (payload == nullptr) return false;
  ++samplers;
  for (std::size_t index = 0; index < count; ++index, payload += probe::kDomainWords) {
    const MemoryDomain* const domain = places[index].domain;
    const MemoryFigures figures = domain != nullptr ? domain->Figures() : MemoryFigures{};
    payload[0] = domain != nullptr ? places[index].id.load() : 0;
    std::memcpy(payload + 1, &figures, sizeof figures);
  }
  --samplers;
  writer.Commit(words);
  return true;
}

void ExcludeFromMemoryGauges(std::string_view path, std::string_view reason) noexcept {
  probe::Define({.kind = probe::DefinitionKind::kExcludedPath, .name = path, .detail = reason});
}

}  // namespace v1
}  // namespace ludus::profiling
