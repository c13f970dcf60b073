#include "coll/algorithms/exchanges.hpp"

#include <utility>

namespace mullion::detail {

namespace {

Exchange exchange_of(const Estimate& e) { return {0, e.size(), 0, e.radix()}; }

}  // namespace

Blocks parts_of(Block whole, const Exchange& exchange) {
  Blocks parts;
  for (int member = 0; member < exchange.members(); ++member) parts.push_back(whole.part(member, exchange.members()));
  return parts;
}

void recursive_exchange(Schedule& s, Block in, Block out) {
  const Exchange exchange = exchange_of(s);
  if (const std::optional<int> host = exchange.host()) {
    s.step().read(in).to(*host).lend();
    s.step().from(*host).write(out);
    return;
  }
  if (exchange.members() == 1) {
    s.step().read(in).write(out);
    return;
  }

  const Block sum = s.scratch(in);
  const std::optional<int> guest = exchange.guest();
  if (guest) s.step().read(std::exchange(in, sum)).from(*guest).write(sum);
  for (const Exchange::Level& level : exchange.levels()) {
    StepBuilder send = s.step().read(in);
    StepBuilder combine = s.step();
    for (int place = 0; place < level.width; ++place) {
      const int peer = exchange.rank_of(exchange.at_place(level, place));
      peer == s.rank() ? combine.read(in) : combine.from(peer);
      if (peer != s.rank()) send.to(peer);
    }
    const bool is_last = &level == &exchange.levels().back();
    combine.write(is_last ? out : sum);
    if (is_last && guest) combine.to(*guest);
    in = sum;
  }
}

void recursive_exchange_cost(const Estimate& e) {
  const Exchange exchange = exchange_of(e);
  for (const Exchange::Level level : exchange.levels())
    e.add({.messages = level.width - 1.0, .size = e.bytes(), .route = Route::same_to_several});
  guests_cost(e, e.bytes());
  guests_cost(e, e.bytes());
}

// A group's members take turns in pairs. Waiting for all at once could need more slots than there are.
void combine_by_dividing(Schedule& s, const Exchange& exchange, const Blocks& inputs, const Blocks& result) {
  if (const std::optional<int> host = exchange.host()) {
    s.step().read(inputs).to(*host);
    return;
  }
  const Blocks sums = s.scratch(inputs);
  const Blocks* held = &inputs;
  if (const std::optional<int> guest = exchange.guest())
    s.step().read(*std::exchange(held, &sums)).from(*guest).write(sums);

  for (std::size_t i = exchange.levels().size(); i-- > 0; held = &sums) {
    const Exchange::Level level = exchange.levels()[i];
    Blocks kept = exchange.below(level, exchange.member(), *held);
    for (int hops = 1; hops < level.width; ++hops) {
      const int to = exchange.at_place(level, exchange.place(level) + hops);
      const int from = exchange.at_place(level, exchange.place(level) + level.width - hops);
      const Blocks target = i == 0 && hops + 1 == level.width ? result : exchange.below(level, exchange.member(), sums);
      s.step().read(exchange.below(level, to, *held)).to(exchange.rank_of(to));
      s.step().read(std::exchange(kept, target)).from(exchange.rank_of(from)).write(target);
    }
  }
}

void dividing_cost(const Estimate& e, double whole) {
  guests_cost(e, whole);
  multiplying_cost(e, whole);
}

void gather_by_multiplying(Schedule& s, const Exchange& exchange, const Blocks& blocks, Scattered scattered) {
  if (exchange.host()) return;
  for (const Exchange::Level level : exchange.levels()) {
    const auto lacks = [&](int member) {
      return scattered == Scattered::no || member % (level.stride * level.width) != 0;
    };
    const auto peer = [&](int hops) { return exchange.at_place(level, exchange.place(level) + hops); };
    StepBuilder send = s.step().read(exchange.below(level, exchange.member(), blocks));
    for (int hops = 1; hops < level.width; ++hops) {
      if (lacks(peer(hops))) send.to(exchange.rank_of(peer(hops)));
      if (lacks(exchange.member()))
        s.step().from(exchange.rank_of(peer(hops))).write(exchange.below(level, peer(hops), blocks));
    }
  }
}

void multiplying_cost(const Estimate& e, double whole) {
  const Exchange exchange = exchange_of(e);
  for (const auto [stride, width] : exchange.levels()) {
    e.add({.messages = width - 1.0, .size = whole * stride / exchange.members(), .blocks = 2.0 * (width - 1) * stride});
  }
}

void serve_guests(Schedule& s, const Exchange& exchange, const Blocks& blocks) {
  if (blocks.empty()) return;
  if (const std::optional<int> host = exchange.host()) {
    s.step().from(*host).write(blocks);
  } else if (const std::optional<int> guest = exchange.guest()) {
    s.step().read(blocks).to(*guest);
  }
}

void guests_cost(const Estimate& e, double size) {
  const int guests = e.size() - exchange_of(e).members();
  if (guests > 0) e.add({.size = size, .total = guests * size});
}

}  // namespace mullion::detail
