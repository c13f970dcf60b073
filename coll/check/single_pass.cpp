#include "coll/check/single_pass.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <span>

#include "coll/check/simulation.hpp"

namespace mullion::detail {
namespace {

using PlannedFold = SinglePass::Fold;

// Reads the folds off what a simulation has left in the outputs. Equal results become one fold with several targets.
class FoldReader {
 public:
  FoldReader(std::span<const Problem> problems, const Symbols& symbols, std::size_t unit)
      : problems_(problems), symbols_(symbols), unit_(unit) {}

  void read(int rank, const RankResult& result) {
    for (const auto& [start, value] : result.written) {
      if (start.first == Area::scratch) continue;
      const auto [known, is_new] = places_.try_emplace(value.symbol, folds.size());
      if (is_new) add_sources(folds.emplace_back(PlannedFold{value.count * unit_}), value.symbol, 0);
      folds[known->second].operands.push_back(place_of(rank, start.first, start.second));
    }
  }

  std::vector<PlannedFold> folds;
  bool is_too_deep = false;

 private:
  [[nodiscard]] SinglePass::Place place_of(int rank, Area area, std::size_t offset) const {
    return {rank, problems_[at(rank)].in_place ? Area::output : area, offset * unit_};
  }

  void add_sources(PlannedFold& fold, Symbols::Symbol symbol, unsigned depth) {  // NOLINT(misc-no-recursion)
    is_too_deep |= depth > Brackets::deepest;
    if (symbols_.size(symbol) == 1) {
      const Contribution leaf = symbols_.contributions(symbol).front();
      const Block input = problems_[at(leaf.rank)].input(leaf.rank, static_cast<int>(problems_.size()));
      fold.operands.push_back(place_of(leaf.rank, input.area, input.offset + leaf.offset));
      ++fold.sources;
      return;
    }
    const auto [left, right] = symbols_.operands(symbol);
    add_sources(fold, left, depth);
    if (symbols_.size(right) == 1) return add_sources(fold, right, depth);
    fold.brackets.opening |= static_cast<std::uint16_t>(1U << fold.sources);
    add_sources(fold, right, depth + 1);
    fold.brackets.closing += 1U << 2 * (fold.sources - 1);
  }

  std::span<const Problem> problems_;
  const Symbols& symbols_;
  std::size_t unit_;
  std::map<Symbols::Symbol, std::size_t> places_;  // in `folds`
};

// One thread reads all sources of an element before it writes it, so a fold may overwrite its own source exactly.
bool spoils(const PlannedFold& writer, const PlannedFold& reader) {
  for (const SinglePass::Place& target : std::span{writer.operands}.subspan(writer.sources)) {
    for (const SinglePass::Place& source : std::span{reader.operands}.first(reader.sources)) {
      const bool overlaps = target.rank == source.rank && target.area == source.area &&
                            target.offset < source.offset + reader.bytes &&
                            source.offset < target.offset + writer.bytes;
      if (overlaps && (&writer != &reader || target != source)) return true;
    }
  }
  return false;
}

bool has_race(const std::vector<PlannedFold>& folds) {
  return std::ranges::any_of(folds, [&](const PlannedFold& writer) {
    return std::ranges::any_of(folds, [&](const PlannedFold& other) { return spoils(writer, other); });
  });
}

// If there are as many sums for each rank, each takes whole ones. Other folds are divided among their sources' ranks.
std::vector<PlannedFold> share_out(const std::vector<PlannedFold>& folds, int ranks, std::size_t unit) {
  const auto is_sum = [](const PlannedFold& fold) { return fold.sources > 1; };
  const auto sums = static_cast<int>(std::ranges::count_if(folds, is_sum));
  std::vector<PlannedFold> shares;
  int dealt = 0;
  for (const PlannedFold& fold : folds) {
    if (is_sum(fold) && sums % ranks == 0) {
      shares.emplace_back(fold).worker = dealt++ / (sums / ranks);
      continue;
    }
    for (std::size_t i = 0; i < fold.sources; ++i) {
      const Block part = Block{.count = fold.bytes / unit}.part(static_cast<int>(i), static_cast<int>(fold.sources));
      if (part.count == 0) continue;
      PlannedFold& share = shares.emplace_back(fold);
      share.bytes = part.count * unit;
      share.worker = fold.operands[i].rank;
      for (SinglePass::Place& place : share.operands) place.offset += part.offset * unit;
    }
  }
  return shares;
}

}  // namespace

SinglePass::SinglePass(const Shape& shape, const Call& call, const Selection& selection, Ranks in_place,
                       const Problem* uneven) {
  const Signature& signature = call.signature;
  const std::size_t unit = size_of(arithmetic_of(signature, shape.size()).type);
  std::vector<Problem> problems(at(shape.size()), {.collective = signature.collective,
                                                   .count = signature.bytes / unit,
                                                   .root = signature.root,
                                                   .radix = selection.radix,
                                                   .scales = signature.op == Op::Kind::scaled_sum,
                                                   .access = selection.access});
  std::vector<StepGraph> plans;
  for (int rank = 0; rank < shape.size(); ++rank) {
    if (uneven != nullptr)
      (problems[at(rank)] = *uneven).count = uneven->input_layout.counts()[at(rank)] * uneven->layout_unit;
    problems[at(rank)].in_place = in_place[at(rank)];
    plans.push_back(selection.algorithm->plan(shape, rank, problems[at(rank)]));
  }
  Symbols symbols;
  const std::vector<RankResult> results = simulate(plans, problems, symbols);
  FoldReader reader{problems, symbols, unit};
  for (int rank = 0; rank < shape.size(); ++rank) reader.read(rank, results[at(rank)]);

  if (!reader.is_too_deep && !(in_place.any() && has_race(reader.folds)))
    folds_ = share_out(reader.folds, shape.size(), unit);
}

SinglePass::PeerBlocks SinglePass::PeerBlocks::of(const Problem& problem, int rank, int ranks) {
  const CollectiveTraits& traits = traits_of(problem.collective);
  const auto flows = [&](int from, int to) {
    return !traits.rooted || problem.root == (has_all(traits.output) ? to : from);
  };
  const auto block_in = [&](Block whole, Extent extent, const Layout& layout, int peer) {
    return has_all(extent) ? problem.share(whole, layout, peer, ranks) : whole;
  };
  PeerBlocks blocks;
  for (int peer = 0; peer < ranks; ++peer) {
    if (flows(rank, peer))
      blocks.sent[at(peer)] = block_in(problem.input(rank, ranks), traits.input, problem.input_layout, peer);
    if (flows(peer, rank))
      blocks.received[at(peer)] = block_in(problem.output(rank, ranks), traits.output, problem.output_layout, peer);
  }
  return blocks;
}

SinglePass::SinglePass(std::span<const PeerBlocks> by_rank, Ranks in_place) {
  const auto place_of = [&](int rank, Block block) {
    return Place{rank, in_place[at(rank)] ? Area::output : block.area, block.offset};
  };
  std::vector<Fold> copies;
  for (int from = 0; from < std::ssize(by_rank); ++from) {
    for (int to = 0; to < std::ssize(by_rank); ++to) {
      const Block sent = by_rank[at(from)].sent[at(to)];
      const Block received = by_rank[at(to)].received[at(from)];
      if (sent.count != received.count) return;
      if (sent.count > 0 && place_of(from, sent) != place_of(to, received))
        copies.push_back({sent.count, {place_of(from, sent), place_of(to, received)}, 1, {}, from});
    }
  }
  if (in_place.none() || !has_race(copies)) folds_ = std::move(copies);
}

bool SinglePass::fill(Folds& batch, std::size_t& done, Ranks workers, const Buffers& buffers) const {
  for (; done < folds_.size(); ++done) {
    const Fold& fold = folds_[done];
    if (!workers[at(fold.worker)]) continue;
    std::array<std::byte*, 2 * at(most_ranks)> operands{};
    std::ranges::transform(fold.operands, operands.begin(), [&](const Place& place) {
      return buffers[at(place.rank)][static_cast<std::size_t>(place.area)] + place.offset;
    });
    if (!batch.add(fold.bytes, std::span{operands}.first(fold.operands.size()), fold.sources, fold.brackets))
      return false;
  }
  return true;
}

Arithmetic arithmetic_of(const Signature& signature, int ranks) {
  if (!traits_of(signature.collective).reduces) return {};
  const bool is_scaled = signature.op == Op::Kind::scaled_sum;
  return Arithmetic::of(signature.type,
                        is_scaled ? Op::scaled_sum(std::bit_cast<double>(signature.factor)) : Op{signature.op}, ranks);
}

const SinglePass& SinglePassCache::find(const Call& call, SinglePass::Ranks in_place) {
  if (!recent_) recent_ = std::make_unique<CallCache<SinglePass>>();
  return *recent_->find(call, {.own = in_place.to_ulong()}, [&] {
    return std::make_shared<const SinglePass>(
        shape_, call, selector_.select(call.signature.collective, call.signature.bytes), in_place);
  });
}

}  // namespace mullion::detail
