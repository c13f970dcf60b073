#pragma once

#include <mullion/dtype.hpp>
#include <mullion/error.hpp>
#include <mullion/op.hpp>

#include <array>
#include <bit>
#include <cstdint>
#include <string>
#include <vector>

#include "lib/collective.hpp"

namespace mullion::detail {

/// The kinds of call that take one of a team's call numbers.
enum class Action : std::uint8_t {
  collective,
  started_collective,
  unknown_counts,
  refusal,
  allocation,
  exposure,
  closing,
  split,
  stream_collective,
  device_allocation,
  device_closing,
  gpu_connection,
  gpu_choice,
  amounts,   ///< a gather or scatter that tells the sizes of the v form that follows
  promotion  ///< of a team that borrows its memory to one with its own
};

/// What all ranks must pass alike to one call.
struct Signature {
  /// In one block. A v form has the sum of its blocks if all ranks know them, and else one element. A new region has
  /// one element too, and a closing has the region's number.
  std::uint64_t bytes = 0;
  std::int32_t root = 0;
  Action action = Action::collective;
  Collective collective = Collective::barrier;
  DType type = DType::byte;
  Op::Kind op = Op::Kind::sum;
  std::uint32_t counts_hash = 0;   ///< of a v form whose counts all ranks know
  std::uint32_t element_size = 0;  ///< of a reduction by a function
  std::uint64_t factor = 0;        ///< of a scaled sum, as a double's bits

  // No call has both a root and a hash, or both a function and a factor, so each pair shares a word. It goes by shifts
  // and not through memory: a wide load of narrow stores waits for every earlier store, a peer's flag too.
  using Words = std::array<std::uint64_t, 3>;
  [[nodiscard]] Words words() const {
    const auto at_bit = [](auto field, unsigned bit) { return static_cast<std::uint64_t>(field) << bit; };
    return {bytes,
            (static_cast<std::uint32_t>(root) | counts_hash) | at_bit(action, 32) | at_bit(collective, 40) |
                at_bit(type, 48) | at_bit(op, 56),
            factor | element_size};
  }

  static Signature from_words(Words words) {
    const auto byte_at = [&](unsigned bit) { return static_cast<std::uint8_t>(words[1] >> bit); };
    Signature signature{
        words[0], 0, Action{byte_at(32)}, Collective{byte_at(40)}, DType{byte_at(48)}, Op::Kind{byte_at(56)}};
    if (traits_of(signature.collective).counts == Counts::known_to_all) {
      signature.counts_hash = static_cast<std::uint32_t>(words[1]);
    } else {
      signature.root = static_cast<std::int32_t>(words[1]);
    }
    if (signature.op == Op::Kind::scaled_sum) {
      signature.factor = words[2];
    } else {
      signature.element_size = static_cast<std::uint32_t>(words[2]);
    }
    return signature;
  }

  [[nodiscard]] std::uint64_t hash() const {
    const auto [size, rest, last] = words();
    return size * 0x9e3779b97f4a7c15U + std::rotl(rest, 29) + last * 0xbf58476d1ce4e5b9U;
  }

  /// A copy that GCC can keep in registers, which it does not with a plain one.
  [[nodiscard]] Signature rebuilt() const {
    return {bytes, root, action, collective, type, op, counts_hash, element_size, factor};
  }

  /// Which call it is, without what is passed to it. Only the root stays.
  [[nodiscard]] Signature outline() const {
    const bool stands_for_collective = action == Action::refusal || action == Action::amounts;
    return {0, root, stands_for_collective ? Action::collective : action, collective};
  }

  friend bool operator==(const Signature&, const Signature&) = default;
};

/// "allreduce"
std::string name_of(const Signature& signature);

/// "1000 float32 with sum"
std::string arguments_of(const Signature& signature);

/// One call of one team.
struct CallId {
  std::uint64_t number = 0;
  /// A hash of this call's signature and of all before it. Comparing it also finds an earlier call in which two
  /// ranks differed but only sent.
  std::uint64_t digest = 0;
  Signature signature;

  static std::uint64_t digest_after(std::uint64_t earlier, std::uint64_t signature_hash) {
    const std::uint64_t mixed = (earlier + signature_hash + 1) * 0xd6e8feb86659fd93U;
    return mixed ^ (mixed >> 32U);
  }

  [[nodiscard]] CallId next(const Signature& following) const {
    return {number + 1, digest_after(digest, following.hash()), following};
  }
};

/// "allreduce #412"
std::string to_string(const CallId& call);

/// "allreduce #412: rank 3 passed 1000 float32, rank 0 passed 1024 float32"
std::string describe_mismatch(int rank, const CallId& call, int other_rank, const CallId& other_call);

/// What one end of a block takes its size to be.
struct BlockEnd {
  int rank;
  std::size_t bytes;
  bool has_more = false;
};

/// The blocks of a v form whose sizes only their two ends know, each with the rank at its other end.
struct PairCounts {
  std::vector<BlockEnd> sent;
  std::vector<BlockEnd> expected;
};

/// For a block of a v form whose two ends disagree.
Error count_mismatch(const CallId& id, BlockEnd sender, BlockEnd receiver);

}  // namespace mullion::detail
