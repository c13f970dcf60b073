#include "coll/algorithms/exchanges.hpp"

#include <utility>

namespace mullion::detail {

namespace {

KnomialPattern pattern_of(const Estimate& e) { return {0, e.size(), 0, e.radix()}; }

}  // namespace

Blocks parts_of(Block whole, const KnomialPattern& pattern) {
  Blocks parts;
  for (int member = 0; member < pattern.members(); ++member) parts.push_back(whole.part(member, pattern.members()));
  return parts;
}

void recursive_exchange(Schedule& s, Block in, Block out) {
  const KnomialPattern pattern = pattern_of(s);
  if (const std::optional<int> proxy = pattern.proxy()) {
    s.step().read(in).to(*proxy).lend();
    s.step().from(*proxy).write(out);
    return;
  }
  if (pattern.members() == 1) {
    s.step().read(in).write(out);
    return;
  }

  const Block sum = s.scratch(in);
  const std::optional<int> extra = pattern.extra();
  if (extra) s.step().read(std::exchange(in, sum)).from(*extra).write(sum);
  for (const KnomialPattern::Level& level : pattern.levels()) {
    StepBuilder send = s.step().read(in);
    StepBuilder combine = s.step();
    for (int place = 0; place < level.width; ++place) {
      const int peer = pattern.rank_of(pattern.at_place(level, place));
      peer == s.rank() ? combine.read(in) : combine.from(peer);
      if (peer != s.rank()) send.to(peer);
    }
    const bool is_last = &level == &pattern.levels().back();
    combine.write(is_last ? out : sum);
    if (is_last && extra) combine.to(*extra);
    in = sum;
  }
}

void recursive_exchange_cost(const Estimate& e) {
  const KnomialPattern pattern = pattern_of(e);
  for (const KnomialPattern::Level level : pattern.levels())
    e.add({.messages = level.width - 1.0, .size = e.bytes(), .route = Route::same_to_several});
  extras_cost(e, e.bytes());
  extras_cost(e, e.bytes());
}

// A group's members take turns in pairs. Waiting for all at once could need more slots than there are.
void combine_by_dividing(Schedule& s, const KnomialPattern& pattern, const Blocks& inputs, const Blocks& result) {
  if (const std::optional<int> proxy = pattern.proxy()) {
    s.step().read(inputs).to(*proxy);
    return;
  }
  const Blocks sums = s.scratch(inputs);
  const Blocks* held = &inputs;
  if (const std::optional<int> extra = pattern.extra())
    s.step().read(*std::exchange(held, &sums)).from(*extra).write(sums);

  for (std::size_t i = pattern.levels().size(); i-- > 0; held = &sums) {
    const KnomialPattern::Level level = pattern.levels()[i];
    Blocks kept = pattern.below(level, pattern.member(), *held);
    for (int hops = 1; hops < level.width; ++hops) {
      const int to = pattern.at_place(level, pattern.place(level) + hops);
      const int from = pattern.at_place(level, pattern.place(level) + level.width - hops);
      const Blocks target = i == 0 && hops + 1 == level.width ? result : pattern.below(level, pattern.member(), sums);
      s.step().read(pattern.below(level, to, *held)).to(pattern.rank_of(to));
      s.step().read(std::exchange(kept, target)).from(pattern.rank_of(from)).write(target);
    }
  }
}

void dividing_cost(const Estimate& e, double whole) {
  extras_cost(e, whole);
  multiplying_cost(e, whole);
}

void gather_by_multiplying(Schedule& s, const KnomialPattern& pattern, const Blocks& blocks, Scattered scattered) {
  if (pattern.proxy()) return;
  for (const KnomialPattern::Level level : pattern.levels()) {
    const auto lacks = [&](int member) {
      return scattered == Scattered::no || member % (level.stride * level.width) != 0;
    };
    const auto peer = [&](int hops) { return pattern.at_place(level, pattern.place(level) + hops); };
    StepBuilder send = s.step().read(pattern.below(level, pattern.member(), blocks));
    for (int hops = 1; hops < level.width; ++hops) {
      if (lacks(peer(hops))) send.to(pattern.rank_of(peer(hops)));
      if (lacks(pattern.member()))
        s.step().from(pattern.rank_of(peer(hops))).write(pattern.below(level, peer(hops), blocks));
    }
  }
}

void multiplying_cost(const Estimate& e, double whole) {
  const KnomialPattern pattern = pattern_of(e);
  for (const auto [stride, width] : pattern.levels()) {
    e.add({.messages = width - 1.0, .size = whole * stride / pattern.members(), .blocks = 2.0 * (width - 1) * stride});
  }
}

void serve_extras(Schedule& s, const KnomialPattern& pattern, const Blocks& blocks) {
  if (blocks.empty()) return;
  if (const std::optional<int> proxy = pattern.proxy()) {
    s.step().from(*proxy).write(blocks);
  } else if (const std::optional<int> extra = pattern.extra()) {
    s.step().read(blocks).to(*extra);
  }
}

void extras_cost(const Estimate& e, double size) {
  const int extras = e.size() - pattern_of(e).members();
  if (extras > 0) e.add({.size = size, .total = extras * size});
}

}  // namespace mullion::detail
