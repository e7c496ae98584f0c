#include "libtrace/record/stacks/ring.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

namespace ludus::trace::stacks {

Ring::Ring(Descriptor owner, std::size_t size) : owner_(std::move(owner)), size_(size) {
  void* const memory = mmap(nullptr, getpagesize() + size, PROT_READ | PROT_WRITE, MAP_SHARED, owner_.get(), 0);
  if (memory != MAP_FAILED) control_ = static_cast<perf_event_mmap_page*>(memory);
}

Ring::~Ring() {
  if (control_ != nullptr) munmap(control_, getpagesize() + size_);
}

std::string_view Ring::Front() {
  if (!front_.empty() || control_->data_tail == __atomic_load_n(&control_->data_head, __ATOMIC_ACQUIRE)) return front_;
  const char* const data = reinterpret_cast<const char*>(control_) + getpagesize();
  const std::size_t start = control_->data_tail & (size_ - 1);
  perf_event_header header{};
  std::memcpy(&header, data + start, sizeof header);
  if (start + header.size <= size_) return front_ = {data + start, header.size};
  return front_ = joined_.assign(data + start, size_ - start).append(data, start + header.size - size_);
}

void Ring::Pop() {
  __atomic_store_n(&control_->data_tail, control_->data_tail + front_.size(), __ATOMIC_RELEASE);
  front_ = {};
}

}  // namespace ludus::trace::stacks
