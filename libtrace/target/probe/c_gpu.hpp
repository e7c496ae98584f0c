#pragma once

#include "ludus/probe.h"
#include "ludus/profiling/gpu.hpp"

// A GPU frame from C, read as one from C++. Each item is converted as it is read, since the probe does not allocate.

namespace ludus::probe {

inline std::string_view FromC(const char* text) { return text != nullptr ? text : ""; }

inline profiling::GpuPass FromC(const ludus_gpu_pass& given) {
  profiling::GpuPass pass{.Label = FromC(given.label), .QuerySetId = given.query_set_id};
  if (given.is_compute != 0) pass.Kind = profiling::GpuPassKind::kCompute;
  if (given.is_timed != 0) pass.Time = {given.begin_ns, given.end_ns};
  if (given.is_in_graph != 0) pass.GraphPassId = given.graph_pass_id;
  if (const ludus_gpu_work* const work = given.work) {
    pass.Work = {work->dispatch_count,
                 work->indirect_dispatch_count,
                 work->draw_count,
                 work->indirect_draw_count,
                 work->vertex_count,
                 work->index_count,
                 work->instance_count,
                 FromC(work->pipeline),
                 {work->workgroup_size[0], work->workgroup_size[1], work->workgroup_size[2]}};
  }
  return pass;
}

inline profiling::GpuResource FromC(const ludus_gpu_resource& given) { return {FromC(given.name), given.bytes}; }

inline profiling::GpuGraphPass FromC(const ludus_gpu_graph_pass& given) {
  return {FromC(given.name), {given.reads, given.read_count}, {given.writes, given.write_count}};
}

template <class Item>
class CItems {
 public:
  struct Iterator {
    const Item* item;

    auto operator*() const { return FromC(*item); }
    void operator++() { ++item; }
    bool operator==(const Iterator&) const = default;
  };

  CItems() = default;
  CItems(const Item* items, std::size_t size) : items_(items), size_(items != nullptr ? size : 0) {}

  [[nodiscard]] Iterator begin() const { return {items_}; }
  [[nodiscard]] Iterator end() const { return {items_ + size_}; }
  [[nodiscard]] std::size_t size() const { return size_; }

 private:
  const Item* items_ = nullptr;
  std::size_t size_ = 0;
};

struct CGpuGraph {
  CItems<ludus_gpu_graph_pass> Passes;
  CItems<ludus_gpu_resource> Resources;
};

inline CGpuGraph FromC(const ludus_gpu_graph* graph) {
  if (graph == nullptr) return {};
  return {{graph->passes, graph->pass_count}, {graph->resources, graph->resource_count}};
}

}  // namespace ludus::probe
