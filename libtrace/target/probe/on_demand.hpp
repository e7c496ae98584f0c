#pragma once

#include <sys/mman.h>

#include <atomic>

#include "libtrace/target/shared/control.hpp"

namespace ludus::probe {

// A table of zeros that takes no address space until it is first wanted. A static one would count against mlockall and
// ulimit -v in every program, whether or not it is used.
template <class Table>
class OnDemand {
 public:
  // Null if there is no memory for it.
  Table* Get() {
    Table* table = table_.load();
    if (table != nullptr) return table;
    const KeepErrno keep_errno;
    void* const memory = mmap(nullptr, sizeof(Table), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory != MAP_FAILED && !table_.compare_exchange_strong(table, static_cast<Table*>(memory)))
      munmap(memory, sizeof(Table));
    return table_.load();
  }

 private:
  std::atomic<Table*> table_{nullptr};
};

}  // namespace ludus::probe
