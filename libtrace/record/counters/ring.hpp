#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "libtrace/io/descriptor.hpp"

namespace ludus::trace::stacks {

// The memory through which the kernel hands over the records of one CPU.
class Ring {
 public:
  // `size` is a power of two, and at least a page. Stays closed if the kernel will not lock that much.
  Ring(Descriptor owner, std::size_t size);
  Ring(const Ring&) = delete;
  Ring& operator=(const Ring&) = delete;
  ~Ring();

  explicit operator bool() const { return control_ != nullptr; }
  [[nodiscard]] int descriptor() const { return owner_.get(); }

  // The oldest record, with its header; empty if there is none. It lasts until Pop.
  std::string_view Front();
  void Pop();

 private:
  Descriptor owner_;
  std::size_t size_;
  perf_event_mmap_page* control_ = nullptr;
  std::string_view front_;
  std::string joined_;  // A record that wrapped around.
};

}  // namespace ludus::trace::stacks
