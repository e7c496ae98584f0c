#include <fmt/format.h>

#include "libtrace/analysis/call_tree_builder.hpp"
#include "tests/support/catch.hpp"

using namespace ludus::trace;

namespace {

// "depth name self total; ..."
std::string Outline(const CallTree& tree) {
  std::string text;
  for (const auto [node, depth] : DepthFirst(tree)) {
    text += fmt::format("{} {} {} {}; ", depth, tree.CallOf(node).name, tree.nodes[node].self, tree.nodes[node].total);
  }
  return text;
}

struct Sketch {
  Trace trace;
  Batch batch;
  TrackId thread = trace.Thread(trace.Process(0, "1"), "2");

  Sketch& Span(const std::string& name, std::int64_t time, std::int64_t duration) {
    batch.Add(
        {.time = time, .value = duration, .track = thread, .name = trace.strings.Intern(name), .kind = Kind::kSpan});
    return *this;
  }
  StackId Call(StackId caller, const std::string& name, std::uint32_t line = 0) {
    return trace.InternStack({.caller = caller, .function = trace.strings.Intern(name), .line = line});
  }
  void Sample(StackId stack) { batch.Add({.value = Index(stack), .track = thread, .kind = Kind::kSample}); }
  [[nodiscard]] CallTree Tree(CallTreeOptions options = {}) const {
    CallTreeBuilder builder(trace, options);
    builder.Write(batch);
    builder.EndRun(0);
    return builder.Result();
  }
};

}  // namespace

TEST_CASE("a call tree is of samples where there are any, else of spans by self time") {
  Sketch sketch;
  sketch.Span("frame", 0, 100).Span("draw", 10, 20).Span("step", 30, 60).Span("draw", 40, 5).Span("frame", 100, 1);
  CHECK(Outline(sketch.Tree()) == "0 frame 21 101; 1 step 55 60; 2 draw 5 5; 1 draw 20 20; ");
  CHECK(Outline(sketch.Tree({.by_thread = true, .most_paths = 4})) ==
        "0 1/2 0 101; 1 frame 21 101; 2 [Other] 60 60; 2 draw 20 20; ");

  const StackId main = sketch.Call({}, "main");
  for (const StackId stack : {sketch.Call(main, "walk", 7), sketch.Call(main, "walk", 8), StackId::kNone})
    sketch.Sample(stack);
  const CallTree tree = sketch.Tree();
  CHECK(tree.unit == CallTree::Unit::kSamples);
  CHECK(Outline(tree) == "0 main 0 2; 1 walk 1 1; 1 walk 1 1; 0 [Unknown] 1 1; ");
  CHECK(Outline(MergeByName({&tree, &tree})) == "0 main 0 4; 1 walk 4 4; 0 [Unknown] 2 2; ");
}

TEST_CASE("two call trees are given the same nodes") {
  const auto [base, head] =
      AlignByName(Sketch().Span("a", 0, 9).Span("old", 1, 2).Tree(), Sketch().Span("a", 0, 8).Span("new", 1, 3).Tree());
  CHECK(Outline(base) == "0 a 7 9; 1 old 2 2; 1 new 0 0; ");
  CHECK(Outline(head) == "0 a 5 8; 1 new 3 3; 1 old 0 0; ");
  CHECK(base.CallOf(3).name == head.CallOf(3).name);
}

TEST_CASE("a call tree may be deeper than any stack") {
  constexpr std::uint32_t kDepth = 300'000;
  Sketch sketch;
  StackId stack{};
  for (std::uint32_t depth = 0; depth < kDepth; ++depth) stack = sketch.Call(stack, "recurse");
  sketch.Sample(stack);
  const CallTree tree = sketch.Tree({.most_paths = SIZE_MAX});
  CHECK(DepthFirst(MergeByName({&tree})).back().depth == kDepth - 1);
  CHECK((tree.Total() == 1));
}
