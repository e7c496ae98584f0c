#include "converters/chrome_json/token_index.hpp"

#include <simdjson.h>

#include <algorithm>
#include <memory>
#include <new>

// This is simdjson's first stage by itself. Its On-Demand layer keeps its cursor in memory and takes on trust whatever
// it is not asked for; checking every value through it took twice as long as walking the index does.

namespace ludus::trace::chrome_json {

static_assert(simdjson::SIMDJSON_PADDING <= 64);

std::span<const std::uint32_t> IndexTokens(std::string_view text) {
  constexpr std::size_t kUsualCapacity = 512U << 10U;
  // One for each thread, not each piece, so that the index stays in that core's cache.
  thread_local std::unique_ptr<simdjson::internal::dom_parser_implementation> indexer;
  const std::size_t capacity = std::max(text.size(), kUsualCapacity);
  if (!indexer || indexer->capacity() < text.size() || indexer->capacity() > capacity) {
    indexer.reset();
    if (simdjson::get_active_implementation()->create_dom_parser_implementation(capacity, 1, indexer) !=
        simdjson::SUCCESS) {
      throw std::bad_alloc();
    }
  }
  const auto* const bytes = reinterpret_cast<const std::uint8_t*>(text.data());
  if (indexer->stage1(bytes, text.size(), simdjson::stage1_mode::regular) != simdjson::SUCCESS) return {};
  return {indexer->structural_indexes.get(), indexer->n_structural_indexes};
}

}  // namespace ludus::trace::chrome_json
