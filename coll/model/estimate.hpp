#pragma once

#include <cstddef>
#include <cstdint>

#include "lib/shape.hpp"

namespace mullion::detail {

/// What moving data costs, in nanoseconds.
struct Machine {
  struct LinkCost {
    double latency;      ///< from a step to the one that waits for it
    double per_message;  ///< at each end
    double per_byte;     ///< for one core
    double per_reader;   ///< for each further core that fetches one line, where that line lies
    double window;       ///< different messages that a rank has under way
  };

  LinkCost cache;              ///< between ranks that share their last-level cache
  LinkCost node;               ///< between others of a node
  LinkCost network;            ///< between nodes
  double memory_per_byte;      ///< for all of a node's ranks together
  double adapter_per_byte;     ///< likewise
  double adapter_per_message;  ///< likewise
  double per_block;            ///< in a list of blocks
  double per_call;
};

/// The machine for which the defaults are chosen. docs/algorithms.md says where its figures come from.
inline constexpr Machine reference_machine{.cache = {100, 40, 0.04, 0.6, 24},
                                           .node = {300, 80, 0.08, 2.5, 24},
                                           .network = {3000, 400, 0.08, 0, 3},
                                           .memory_per_byte = 0.004,
                                           .adapter_per_byte = 0.04,
                                           .adapter_per_message = 20,
                                           .per_block = 10,
                                           .per_call = 100};

/// Who gets a phase's messages.
enum class Route : std::uint8_t {
  anywhere,
  same_to_several,       ///< which on a node is written once
  different_to_several,  ///< of which each needs a slot
  next_rank,
};

/// Some steps of an algorithm, as its busiest rank sees them.
struct Phase {
  double steps = 1;     ///< that wait for each other
  double messages = 1;  ///< sent or received, whichever is more
  double size = 0;      ///< bytes in each
  double total = -1;    ///< bytes that all ranks move; negative if all are as busy
  double blocks = 0;    ///< in all its lists
  Route route = Route::anywhere;
};

/// What an algorithm's cost formula adds its phases to. Like a Schedule it may be a view of some of the team's ranks.
///
/// A call takes as long as its first slice needs for all steps, plus the time that its bytes and messages take of
/// whichever is busiest: one core, a node's memory, or a node's network adapter. A tenth of the other two does not
/// overlap.
class Estimate {
 public:
  using Formula = void (*)(const Estimate&);

  struct Totals {
    double path = 0;
    double core = 0;
    double memory = 0;
    double adapter = 0;
    double messages = 0;  ///< of each phase's busiest rank
    double bytes = 0;     ///< in those
    double blocks = 0;    ///< in lists

    // Within a node.
    double flags = 0;         ///< messages that the busiest rank sends or receives, each a cache line
    double common_flags = 0;  ///< those that every other rank has too
    double lines = 0;         ///< cache lines that it reads, of those that other ranks wrote
    double readers = 0;       ///< the most of one line

    [[nodiscard]] double nanoseconds() const;
  };

  /// For blocks of `bytes`.
  static Totals of(Formula formula, const Shape& shape, double bytes, int radix,
                   const Machine& machine = reference_machine);

  [[nodiscard]] const Shape& shape() const { return *shape_; }  ///< the whole team's
  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] double ranks() const { return size_; }
  [[nodiscard]] double bytes() const { return bytes_; }
  [[nodiscard]] int radix() const { return radix_; }

  /// The depth of a k-nomial tree over this view, and how many children its top has.
  [[nodiscard]] double depth(int radix) const;
  [[nodiscard]] double fan(int radix) const;

  void add(const Phase& phase) const;

  /// The same view for blocks of another size.
  [[nodiscard]] Estimate of_blocks(double bytes) const;

  /// So many views like this one that each of a node's ranks is in one.
  [[nodiscard]] Estimate for_all_ranks() const { return view(size_, *link_, shape_->largest_node()); }

  [[nodiscard]] Estimate domain() const;          ///< the ranks that share a cache
  [[nodiscard]] Estimate across_domains() const;  ///< one rank of each, in an outer domain
  [[nodiscard]] Estimate across_outers() const;   ///< one rank of each of those, on a node
  [[nodiscard]] Estimate socket() const;
  [[nodiscard]] Estimate across_sockets() const;  ///< one rank of each, in one such view for each rank of a socket
  [[nodiscard]] Estimate node() const;
  [[nodiscard]] Estimate across_nodes() const;  ///< one rank of each
  [[nodiscard]] Estimate rails() const;         ///< one such view for each of a node's ranks

 private:
  Estimate(Totals& totals, const Machine& machine, const Shape& shape)
      : totals_(&totals), machine_(&machine), shape_(&shape) {}

  void count_lines(const Phase& phase) const;
  [[nodiscard]] Estimate view(int size, const Machine::LinkCost& link, double on_a_node) const;
  [[nodiscard]] const Machine::LinkCost& within_node() const;

  Totals* totals_;
  const Machine* machine_;
  const Shape* shape_;
  const Machine::LinkCost* link_ = nullptr;
  int size_ = 1;
  double on_a_node_ = 1;  // ranks that are in this view, or in one like it
  double bytes_ = 0;
  int radix_ = 2;
};

}  // namespace mullion::detail
