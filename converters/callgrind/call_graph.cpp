#include "converters/callgrind/call_graph.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "libtrace/base/limits.hpp"
#include "libtrace/model/stack_names.hpp"

namespace ludus::trace::callgrind {
namespace {

// A stack's cost is shared out in proportion down to this part of the total. The rest goes whole to whatever is left.
constexpr std::int64_t kFinestShare = 5000;
constexpr std::uint32_t kDeepestStack = 512;
// With more frames than this in the trace, light stacks keep only their innermost two.
constexpr std::uint32_t kRoomForLightStacks = 300'000;

// A way for cost to leave a function: one of its own lines, or its calls of another function.
struct Outlet {
  std::int64_t cost = 0;
  CallGraph::Line line{};
  std::optional<std::uint32_t> callee{};
  double reported = 0;
};

// Cost that enters a function through one stack of callers.
struct Inflow {
  StackId callers;
  std::int64_t cost;
  std::uint32_t depth;
};

struct Node {
  std::vector<Outlet> outlets;
  std::vector<Outlet*> calls_of_it;  // Without those that close a cycle.
  std::vector<Inflow> inflows;
  double uncalled = 0;  // What it cost beyond what its callers report, as a thread's first function does.
};

std::int64_t CostOf(const Node& node) {
  return std::accumulate(node.outlets.begin(), node.outlets.end(), std::int64_t{0},
                         [](std::int64_t sum, const Outlet& outlet) { return sum + outlet.cost; });
}

// Orders the functions so that each comes before its callers, and finds the calls that fit this order.
std::vector<std::uint32_t> CalleesFirst(std::vector<Node>& nodes) {
  enum State : char { kNew, kOpen, kDone };
  std::vector<State> states(nodes.size());
  std::vector<std::uint32_t> roots(nodes.size());
  std::iota(roots.begin(), roots.end(), 0);
  std::ranges::stable_sort(roots, std::greater(), [&](std::uint32_t node) { return nodes[node].uncalled; });
  std::vector<std::uint32_t> order;
  std::vector<std::pair<std::uint32_t, std::size_t>> path;
  const auto enter = [&](std::uint32_t node) {
    states[node] = kOpen;
    path.emplace_back(node, 0);
    // A cycle is then entered by its heaviest call, and broken at a lighter one.
    std::ranges::stable_sort(nodes[node].outlets, std::greater(), &Outlet::reported);
  };
  for (const std::uint32_t root : roots) {
    if (states[root] == kNew) enter(root);
    while (!path.empty()) {
      const auto [node, next] = path.back();
      ++path.back().second;
      if (next == nodes[node].outlets.size()) {
        states[node] = kDone;
        order.push_back(node);
        path.pop_back();
        continue;
      }
      Outlet& outlet = nodes[node].outlets[next];
      const std::uint32_t callee = outlet.callee.value_or(node);
      if (states[callee] == kOpen) continue;
      nodes[callee].calls_of_it.push_back(&outlet);
      if (states[callee] == kNew) enter(callee);
    }
  }
  return order;
}

// Gives a function's cost to its callers, in the proportions that they report.
void ChargeCallers(Node& node) {
  std::int64_t left = CostOf(node);
  const auto take = [&](double amount) {
    const std::int64_t taken = amount >= static_cast<double>(left) ? left : std::llround(std::max(amount, 0.0));
    left -= taken;
    return taken;
  };
  const std::int64_t uncalled = take(node.calls_of_it.empty() ? HUGE_VAL : node.uncalled);
  if (uncalled > 0) node.inflows.push_back({StackId::kNone, uncalled, 0});
  double reported = 0;
  for (const Outlet* call : node.calls_of_it) reported += call->reported;
  for (Outlet* call : node.calls_of_it) {
    call->cost =
        take(call == node.calls_of_it.back() ? HUGE_VAL : call->reported * (static_cast<double>(left) / reported));
    reported = std::max(reported - call->reported, 1.0);
  }
}

// Splits the inflows among the outlets, so that each of both keeps its cost exactly.
template <class Pass>
void ShareOut(Node& node, std::int64_t grain, Pass pass) {
  const std::int64_t total = CostOf(node);
  std::ranges::stable_sort(node.outlets, std::greater(), &Outlet::cost);
  std::ranges::stable_sort(node.inflows, std::greater(), &Inflow::cost);
  const std::vector<Outlet> whole = node.outlets;
  for (Inflow& inflow : node.inflows) {
    const Int128 entered = inflow.cost;
    for (std::size_t index = 0; index < whole.size(); ++index) {
      const auto share = static_cast<std::int64_t>(entered * whole[index].cost / total);
      if (share < grain) break;
      pass(inflow, whole[index], share);
      inflow.cost -= share;
      node.outlets[index].cost -= share;
    }
  }
  // The lightest inflows come last, and so end in the function's own lines, which keeps the stacks few.
  std::stable_partition(node.outlets.begin(), node.outlets.end(),
                        [](const Outlet& outlet) { return outlet.callee.has_value(); });
  auto outlet = node.outlets.begin();
  for (Inflow& inflow : node.inflows) {
    while (inflow.cost > 0) {
      while (outlet->cost == 0) ++outlet;
      const std::int64_t share = std::min(inflow.cost, outlet->cost);
      pass(inflow, *outlet, share);
      inflow.cost -= share;
      outlet->cost -= share;
    }
  }
}

// Joins the inflows that have the same callers.
void JoinEqual(std::vector<Inflow>& inflows) {
  std::ranges::sort(inflows, {}, &Inflow::callers);
  std::vector<Inflow> joined;
  for (const Inflow& inflow : inflows) {
    if (joined.empty() || joined.back().callers != inflow.callers) joined.push_back({inflow.callers, 0, inflow.depth});
    joined.back().cost += inflow.cost;
  }
  inflows = std::move(joined);
}

}  // namespace

void CallGraph::MakeStacks(const std::vector<Function>& functions, const std::vector<StringId>& files, Trace& trace,
                           const Sample& sample) const {
  std::vector<Node> nodes(functions.size());
  std::int64_t total = 0;
  own_.ForEach([&](const Line& line, std::int64_t cost) {
    nodes[line.function].outlets.push_back({cost, line});
    nodes[line.function].uncalled += static_cast<double>(cost);
    total += cost;
  });
  calls_.ForEach([&](std::uint64_t key, double cost) {
    const auto caller = static_cast<std::uint32_t>(key >> 32U);
    const auto callee = static_cast<std::uint32_t>(key);
    nodes[caller].outlets.push_back({0, {caller, files[caller], 0}, callee, cost});
    nodes[caller].uncalled += cost;
    nodes[callee].uncalled -= cost;
  });
  const std::vector<std::uint32_t> order = CalleesFirst(nodes);
  for (const std::uint32_t node : order) ChargeCallers(nodes[node]);

  const std::int64_t grain = std::max<std::int64_t>(total / kFinestShare, 1);
  for (auto node = order.rbegin(); node != order.rend(); ++node) {
    const Function& function = functions[*node];
    DenseMap<std::uint64_t, std::int64_t> costs;  // By stack.
    JoinEqual(nodes[*node].inflows);
    ShareOut(nodes[*node], grain, [&](Inflow inflow, const Outlet& outlet, std::int64_t cost) {
      const bool is_crowded =
          kStackLimit.IsNear(trace.StackCount()) || (cost < grain && trace.StackCount() > kRoomForLightStacks);
      if (inflow.depth > 0 && outlet.callee && (is_crowded || inflow.depth >= kDeepestStack))
        inflow = {trace.InternStack({.function = trace.strings.Intern(kStackCutShort)}), 0, 1};
      const StackId stack =
          trace.InternStack({inflow.callers, function.name, function.module, outlet.line.file, outlet.line.number});
      if (outlet.callee) {
        nodes[*outlet.callee].inflows.push_back({stack, cost, inflow.depth + 1});
      } else {
        costs[Index(stack)] += cost;
      }
    });
    costs.ForEach([&](std::uint64_t stack, std::int64_t cost) { sample(static_cast<StackId>(stack), cost); });
    nodes[*node] = {};
  }
}

}  // namespace ludus::trace::callgrind
