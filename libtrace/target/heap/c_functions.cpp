#include <malloc.h>

#include <cerrno>
#include <cstdlib>

#include "libtrace/target/heap/accounts.hpp"
#include "libtrace/target/heap/next.hpp"

// malloc and its family. Each passes the request, as it is, to the allocator that the program would have used.

namespace ludus::heap {
namespace {

using std::size_t;
LUDUS_NEXT(Malloc, "malloc", void*, size_t);
LUDUS_NEXT(Free, "free", void, void*);
LUDUS_NEXT(Calloc, "calloc", void*, size_t, size_t);
LUDUS_NEXT(Realloc, "realloc", void*, void*, size_t);
LUDUS_NEXT(PosixMemalign, "posix_memalign", int, void**, size_t, size_t);
LUDUS_NEXT(AlignedAlloc, "aligned_alloc", void*, size_t, size_t);
LUDUS_NEXT(Memalign, "memalign", void*, size_t, size_t);
LUDUS_NEXT(Valloc, "valloc", void*, size_t);
LUDUS_NEXT(Pvalloc, "pvalloc", void*, size_t);

// dlsym takes the loader's lock, which a thread must not wait for in the middle of the program.
template <class... Functions>
void LookUpAll() {
  (Functions::LookUp(), ...);
}
[[gnu::constructor]] void LookUpBeforeMain() {
  LookUpAll<Malloc, Free, Calloc, Realloc, PosixMemalign, AlignedAlloc, Memalign, Valloc, Pvalloc>();
  const Uncounted uncounted;
  dlerror();  // musl lacks some, and the program must not find our error.
}

// A product that overflows becomes a size that no allocator grants.
size_t Product(size_t count, size_t size) {
  size_t product = 0;
  return __builtin_mul_overflow(count, size, &product) ? SIZE_MAX : product;
}

[[gnu::noinline]] void FreeSlowly(void* block) {
  NoteFreeSlowly(block);
  Free::Call(block);
}

[[gnu::always_inline]] inline void FreeBlock(void* block) {
  NoteUsualFree(block) ? Free::Call(block) : FreeSlowly(block);
}

// One free and one allocation. The old size is taken first, since another thread may be given the address at once.
void* Reallocate(void* block, size_t size) {
  const std::optional<Block> old = TakeBlock(block);
  const Word mark = AllocationMark();
  void* const moved = Realloc::Call(block, size);
  const bool counted = AllocationMark() != mark;
  if (old && moved == nullptr && size > 0) {
    PutBack(block, *old);
  } else if (old) {
    CountFree(*old);
  }
  if (!counted) return NoteAllocation(moved, size);
  Restate(moved, size);
  return moved;
}

}  // namespace
}  // namespace ludus::heap

using namespace ludus::heap;

// glibc's headers give the parameters reserved names.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
#pragma GCC visibility push(default)
extern "C" {

void* malloc(size_t size) noexcept { return NoteAllocation(Malloc::Call(size), size); }
void* calloc(size_t count, size_t size) noexcept {
  return Counted(Product(count, size), [=] { return Calloc::Call(count, size); });
}
void* realloc(void* block, size_t size) noexcept { return Reallocate(block, size); }
void* reallocarray(void* block, size_t count, size_t size) noexcept { return realloc(block, Product(count, size)); }

void free(void* block) noexcept { FreeBlock(block); }
void free_sized(void* block, size_t /*size*/) noexcept { free(block); }
void free_aligned_sized(void* block, size_t /*alignment*/, size_t /*size*/) noexcept { free(block); }

int posix_memalign(void** block, size_t alignment, size_t size) noexcept {
  int error = 0;
  Counted(size, [&] { return (error = PosixMemalign::Call(block, alignment, size)) == 0 ? *block : nullptr; });
  return error;
}
void* aligned_alloc(size_t alignment, size_t size) noexcept {
  return Counted(size, [=] { return AlignedAlloc::Call(alignment, size); });
}
void* memalign(size_t alignment, size_t size) noexcept {
  return Counted(size, [=] { return Memalign::Call(alignment, size); });
}
void* valloc(size_t size) noexcept {
  return Counted(size, [=] { return Valloc::Call(size); });
}
void* pvalloc(size_t size) noexcept {
  return Counted(size, [=] { return Pvalloc::Call(size); });
}

}  // extern "C"
#pragma GCC visibility pop
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
