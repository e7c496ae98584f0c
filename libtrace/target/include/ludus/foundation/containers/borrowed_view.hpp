// Stands in for the Ludus engine's header of this name, unless that is later on the include path. It has what the use
// of the profiling API takes, and is not the engine's whole container.

#pragma GCC system_header

#if __has_include_next(<ludus/foundation/containers/borrowed_view.hpp>)
#include_next <ludus/foundation/containers/borrowed_view.hpp>
#elif !defined(LUDUS_PROBE_ENGINE_VIEW)
#define LUDUS_PROBE_ENGINE_VIEW

#include <string_view>

#include <ludus/foundation/base/types.h>

#include "ludus/profiling/config.hpp"

namespace ludus::foundation {
inline namespace LUDUS_PROBE_ABI {

template <class Item>
class BorrowedView : public ::ludus::profiling::BorrowedView<Item> {
 public:
  using ::ludus::profiling::BorrowedView<Item>::BorrowedView;
  constexpr BorrowedView() noexcept = default;
  // Without the zero at the end of a string literal.
  template <usize kSize, class Char = Item, class = std::enable_if_t<std::is_same_v<Char, const char> > >
  constexpr BorrowedView(const char (&text)[kSize]) noexcept
      : BorrowedView(text, kSize - (text[kSize - 1] == '\0' ? 1 : 0)) {}

  [[nodiscard]] constexpr Item* GetData() const noexcept { return this->begin(); }
  [[nodiscard]] constexpr usize GetSize() const noexcept { return this->size(); }
  [[nodiscard]] constexpr bool IsEmpty() const noexcept { return this->size() == 0; }
  [[nodiscard]] constexpr bool IsValid() const noexcept { return GetData() != nullptr || IsEmpty(); }
};

}  // namespace LUDUS_PROBE_ABI
}  // namespace ludus::foundation

#endif
