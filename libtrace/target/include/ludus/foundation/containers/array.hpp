// Stands in for the Ludus engine's header of this name, unless that is later on the include path. It has what the use
// of the profiling API takes, and is not the engine's whole container.

#pragma GCC system_header

#if __has_include_next(<ludus/foundation/containers/array.hpp>)
#include_next <ludus/foundation/containers/array.hpp>
#elif !defined(LUDUS_PROBE_ENGINE_ARRAY)
#define LUDUS_PROBE_ENGINE_ARRAY

#include <utility>
#include <vector>

#include <ludus/foundation/base/types.h>

namespace ludus::foundation {

template <class Item>
class Array : public std::vector<Item> {
 public:
  using std::vector<Item>::vector;

  [[nodiscard]] Item* GetData() noexcept { return this->data(); }
  [[nodiscard]] const Item* GetData() const noexcept { return this->data(); }
  [[nodiscard]] usize GetSize() const noexcept { return this->size(); }
  [[nodiscard]] bool IsEmpty() const noexcept { return this->empty(); }
  void Clear() noexcept { this->clear(); }
  void Add(Item item) { this->push_back(std::move(item)); }
  bool TryAdd(Item item) noexcept {
    return Attempt([&] { Add(std::move(item)); });
  }
  bool TryResize(usize count) noexcept {
    return Attempt([&] { this->resize(count); });
  }

 private:
  template <class Change>
  static bool Attempt(Change change) noexcept {
#if defined(__cpp_exceptions)
    try {
      change();
    } catch (...) {
      return false;
    }
#else
    change();
#endif
    return true;
  }
};

}  // namespace ludus::foundation

#endif
