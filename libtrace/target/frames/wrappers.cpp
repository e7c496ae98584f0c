#include "libtrace/target/frames/wrappers.hpp"

#include <atomic>
#include <tuple>
#include <utility>

#include "libtrace/target/frames/loader.hpp"
#include "libtrace/target/frames/present.hpp"

// One name can have several definitions in a process: in libGL and in libGLX, or in an SDL 2 that runs on SDL 3. So
// each definition that is looked up gets a wrapper of its own.

namespace ludus::frames {
namespace {

constexpr std::size_t kWrapperCount = 256;

// What a wrapper stands for is one word, so that claiming it takes no lock: an address, below the function's id.
constexpr unsigned kAddressBits = 56;
constinit std::array<std::atomic<Register>, kWrapperCount> wrapped{};

template <std::size_t kIndex>
Register Wrapper(Register a, Register b, Register c, Register d, Register e, Register f) {
  const Register both = wrapped[kIndex];
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  auto* const real = reinterpret_cast<void*>(both % (Register{1} << kAddressBits));
  return CallHooked(both >> kAddressBits, real, {a, b, c, d, e, f});
}

constexpr auto kWrappers = []<std::size_t... kIndex>(std::index_sequence<kIndex...>) {
  return std::array<Entry, kWrapperCount>{Wrapper<kIndex>...};
}
(std::make_index_sequence<kWrapperCount>());

}  // namespace

[[gnu::noinline]] Register CallHooked(FunctionId function, void* real, const Arguments& arguments) {
  const auto call = [&] { return std::apply(reinterpret_cast<Entry>(real), arguments); };
  if (!kFunctions[function].looks_up) {
    const Present present(function, arguments[kFunctions[function].window_argument]);
    return call();
  }
  // NOLINTBEGIN(performance-no-int-to-ptr)
  auto* const found = reinterpret_cast<void*>(call());
  const FunctionId named = WrappedFunctionNamed(reinterpret_cast<const char*>(arguments[0]));
  // NOLINTEND(performance-no-int-to-ptr)
  return reinterpret_cast<Register>(named != kNotHooked ? Wrap(named, found) : found);
}

void* Wrap(FunctionId function, void* real) {
  if (real == nullptr || IsOurs(real)) return real;
  const Register both = function << kAddressBits | reinterpret_cast<Register>(real);
  for (std::size_t index = 0; index < kWrapperCount; ++index) {
    if (Register held = 0; wrapped[index].compare_exchange_strong(held, both) || held == both)
      return reinterpret_cast<void*>(kWrappers[index]);
  }
  return real;
}

}  // namespace ludus::frames
