#include <dlfcn.h>

#include <cstdlib>
#include <new>

#include "libtrace/target/heap/accounts.hpp"

// new and delete. Each calls the operator that the program would have used, so handlers and bad_alloc work as ever.
//
// The C++ runtime's operators call malloc, where the block is counted; only a size that they round up needs putting
// right. An allocator that brings operators of its own, as jemalloc does, goes past malloc, so those are counted here.

namespace ludus::heap {
namespace {

using std::size_t;

// An operator's place in the table is the sum of these.
enum Form : unsigned { kArray = 1, kAligned = 2, kNoThrow = 4, kSized = 8, kDelete = 8 };

constexpr std::array<const char*, 20> kOperatorNames{"_Znwm",
                                                     "_Znam",
                                                     "_ZnwmSt11align_val_t",
                                                     "_ZnamSt11align_val_t",
                                                     "_ZnwmRKSt9nothrow_t",
                                                     "_ZnamRKSt9nothrow_t",
                                                     "_ZnwmSt11align_val_tRKSt9nothrow_t",
                                                     "_ZnamSt11align_val_tRKSt9nothrow_t",
                                                     "_ZdlPv",
                                                     "_ZdaPv",
                                                     "_ZdlPvSt11align_val_t",
                                                     "_ZdaPvSt11align_val_t",
                                                     "_ZdlPvRKSt9nothrow_t",
                                                     "_ZdaPvRKSt9nothrow_t",
                                                     "_ZdlPvSt11align_val_tRKSt9nothrow_t",
                                                     "_ZdaPvSt11align_val_tRKSt9nothrow_t",
                                                     "_ZdlPvm",
                                                     "_ZdaPvm",
                                                     "_ZdlPvmSt11align_val_t",
                                                     "_ZdaPvmSt11align_val_t"};

struct Operator {
  std::atomic<void*> next;
  std::atomic<void*> built_on_malloc;  // The same, unless it is the allocator's own.
};
constinit std::array<Operator, kOperatorNames.size()> operators{};
constinit std::atomic<bool> looked_up{false};

const void* LibraryOf(const void* function) {
  Dl_info info{};
  return dladdr(function, &info) != 0 ? info.dli_fbase : nullptr;
}

void LookUpIn(void* library) {
  const void* const allocator = LibraryOf(dlsym(RTLD_NEXT, "malloc"));
  // Finding a function's library is slow, and an allocator that has any operators has the first.
  const bool has_own = LibraryOf(dlsym(library, kOperatorNames[0])) == allocator;
  for (size_t form = 0; form < operators.size(); ++form) {
    void* const next = dlsym(library, kOperatorNames[form]);
    operators[form].next = next;
    operators[form].built_on_malloc = has_own && LibraryOf(next) == allocator ? nullptr : next;
  }
  looked_up = true;
}

// A program in another language may load C++ later, and privately: its calls still come to us.
void* NextOperator(unsigned form) {
  if (!looked_up) {
    const Uncounted uncounted;
    void* library = dlsym(RTLD_NEXT, kOperatorNames[0]) != nullptr ? RTLD_NEXT : nullptr;
    for (const char* runtime : {"libstdc++.so.6", "libc++.so.1"}) {
      if (library == nullptr) library = dlopen(runtime, RTLD_LAZY | RTLD_NOLOAD);
    }
    if (library != nullptr) LookUpIn(library);
    looked_up = true;
    dlerror();
  }
  return operators[form].next;
}

[[gnu::constructor]] void LookUpOperatorsBeforeMain() {
  const Uncounted uncounted;
  if (dlsym(RTLD_NEXT, kOperatorNames[0]) != nullptr) LookUpIn(RTLD_NEXT);
  dlerror();
}

// With no runtime to be found there is nothing to throw with.
void* NewWithoutRuntime(unsigned form, size_t size, size_t alignment) {
  void* block = nullptr;
  if (posix_memalign(&block, std::max(alignment, sizeof block), size) != 0 && (form & kNoThrow) == 0) std::abort();
  return block;
}

template <class... Rest>
[[gnu::noinline]] void* NewSlowly(unsigned form, size_t alignment, size_t size, Rest... rest) {
  const auto next = reinterpret_cast<void* (*)(size_t, Rest...)>(NextOperator(form));
  if (next == nullptr) return NewWithoutRuntime(form, size, alignment);
  if (operators[form].built_on_malloc == nullptr) return Counted(size, [&] { return next(size, rest...); });
  void* const block = next(size, rest...);
  Restate(block, size);
  return block;
}

template <unsigned kForm, class... Rest>
[[gnu::always_inline]] inline void* New(size_t alignment, size_t size, Rest... rest) {
  void* const next = operators[kForm].built_on_malloc.load(std::memory_order_relaxed);
  if (next == nullptr || size == 0 || (kForm & kAligned) != 0) return NewSlowly(kForm, alignment, size, rest...);
  return reinterpret_cast<void* (*)(size_t, Rest...)>(next)(size, rest...);
}

template <class... Rest>
[[gnu::noinline]] void DeleteSlowly(unsigned form, void* block, Rest... rest) {
  const auto next = reinterpret_cast<void (*)(void*, Rest...)>(NextOperator(form));
  if (next == nullptr) return std::free(block);
  if (operators[form].built_on_malloc == nullptr && !NoteUsualFree(block)) NoteFreeSlowly(block);
  next(block, rest...);
}

template <unsigned kForm, class... Rest>
[[gnu::always_inline]] inline void Delete(void* block, Rest... rest) {
  void* const next = operators[kDelete + kForm].built_on_malloc.load(std::memory_order_relaxed);
  if (next == nullptr) return DeleteSlowly(kDelete + kForm, block, rest...);
  reinterpret_cast<void (*)(void*, Rest...)>(next)(block, rest...);
}

size_t Bytes(std::align_val_t alignment) { return static_cast<size_t>(alignment); }

}  // namespace
}  // namespace ludus::heap

using namespace ludus::heap;
using Align = std::align_val_t;
using Tag = const std::nothrow_t&;

// A reference is passed on as the pointer that it is.
void* operator new(size_t size) { return New<0>(0, size); }
void* operator new[](size_t size) { return New<kArray>(0, size); }
void* operator new(size_t size, Tag tag) noexcept { return New<kNoThrow>(0, size, &tag); }
void* operator new[](size_t size, Tag tag) noexcept { return New<kArray + kNoThrow>(0, size, &tag); }
void* operator new(size_t size, Align align) { return New<kAligned>(Bytes(align), size, align); }
void* operator new[](size_t size, Align align) { return New<kArray + kAligned>(Bytes(align), size, align); }
void* operator new(size_t size, Align align, Tag tag) noexcept {
  return New<kAligned + kNoThrow>(Bytes(align), size, align, &tag);
}
void* operator new[](size_t size, Align align, Tag tag) noexcept {
  return New<kArray + kAligned + kNoThrow>(Bytes(align), size, align, &tag);
}

void operator delete(void* block) noexcept { Delete<0>(block); }
void operator delete[](void* block) noexcept { Delete<kArray>(block); }
void operator delete(void* block, Tag tag) noexcept { Delete<kNoThrow>(block, &tag); }
void operator delete[](void* block, Tag tag) noexcept { Delete<kArray + kNoThrow>(block, &tag); }
void operator delete(void* block, size_t size) noexcept { Delete<kSized>(block, size); }
void operator delete[](void* block, size_t size) noexcept { Delete<kArray + kSized>(block, size); }
void operator delete(void* block, Align align) noexcept { Delete<kAligned>(block, align); }
void operator delete[](void* block, Align align) noexcept { Delete<kArray + kAligned>(block, align); }
void operator delete(void* block, Align align, Tag tag) noexcept { Delete<kAligned + kNoThrow>(block, align, &tag); }
void operator delete[](void* block, Align align, Tag tag) noexcept {
  Delete<kArray + kAligned + kNoThrow>(block, align, &tag);
}
void operator delete(void* block, size_t size, Align align) noexcept { Delete<kAligned + kSized>(block, size, align); }
void operator delete[](void* block, size_t size, Align align) noexcept {
  Delete<kArray + kAligned + kSized>(block, size, align);
}
