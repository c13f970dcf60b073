#pragma once

#include <array>
#include <bitset>
#include <memory>
#include <vector>

#include "coll/execute/call_cache.hpp"
#include "coll/select/selector.hpp"
#include "lib/device/folds.hpp"

namespace mullion::detail {

/// A collective as folds from the ranks' inputs straight into their outputs, for GPUs that map each other's buffers.
/// The folds are found by running an algorithm's schedule on symbols, so they give the very bits that it would.
class SinglePass {
 public:
  static constexpr int most_ranks = 16;
  using Ranks = std::bitset<most_ranks>;

  /// By rank and area, as this process maps them.
  using Buffers = std::array<std::array<std::byte*, 3>, most_ranks>;

  /// In bytes.
  struct Place {
    int rank;
    Area area;
    std::size_t offset;

    friend bool operator==(const Place&, const Place&) = default;
  };

  struct Fold {
    std::size_t bytes = 0;
    std::vector<Place> operands{};  ///< the sources, and then the targets
    std::size_t sources = 0;
    Brackets brackets{};
    int worker = 0;
  };

  /// One rank's blocks in a v form that does not reduce, by peer.
  struct PeerBlocks {
    static PeerBlocks of(const Problem& problem, int rank, int ranks);

    std::array<Block, most_ranks> sent{};
    std::array<Block, most_ranks> received{};
  };

  /// Whether a GPU has the call's reduction, if it has any.
  static bool has_kernel_for(const Signature& signature) {
    const bool is_function = signature.op == Op::Kind::function || signature.op == Op::Kind::commutative_function;
    return !traits_of(signature.collective).reduces || (!is_function && size_of(signature.type) <= 8);
  }

  /// Whether such a call has equal blocks, and may have one. All ranks get the same answer.
  static bool suits(const Signature& signature) {
    return traits_of(signature.collective).counts == Counts::equal && signature.bytes > 0 && has_kernel_for(signature);
  }

  /// `in_place` are the ranks for which the call is so. A reduce_scatterv also needs any one rank's problem.
  SinglePass(const Shape& shape, const Call& call, const Selection& selection, Ranks in_place,
             const Problem* uneven = nullptr);

  /// Copies each block straight to its receiver. It is impossible if that expects another size.
  SinglePass(std::span<const PeerBlocks> by_rank, Ranks in_place);

  explicit SinglePass(std::vector<Fold> folds) : folds_(std::move(folds)) {}

  /// False if one fold would overwrite what another reads, or if a sum's brackets are too deep.
  [[nodiscard]] bool is_possible() const { return !folds_.empty(); }

  /// Adds the shares of the ranks in `workers` to `batch`, from the `done`-th fold on, while there is room. Returns
  /// whether that was all of them.
  bool fill(Folds& batch, std::size_t& done, Ranks workers, const Buffers& buffers) const;

  [[nodiscard]] const std::vector<Fold>& folds() const { return folds_; }

 private:
  std::vector<Fold> folds_;
};

/// The reduction of a call that suits a single pass.
Arithmetic arithmetic_of(const Signature& signature, int ranks);

/// The single passes of a team's recent calls.
class SinglePassCache {
 public:
  SinglePassCache(const Shape& shape, const Selector& selector) : shape_(shape), selector_(selector) {}

  const SinglePass& find(const Call& call, SinglePass::Ranks in_place);

 private:
  const Shape& shape_;
  const Selector& selector_;
  std::unique_ptr<CallCache<SinglePass>> recent_;  // Most teams never need it.
};

}  // namespace mullion::detail
