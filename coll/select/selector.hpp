#pragma once

#include <mullion/op.hpp>
#include <mullion/settings.hpp>

#include <cstddef>
#include <limits>
#include <vector>

#include "coll/select/tuning.hpp"
#include "lib/device/runtime.hpp"
#include "lib/settings/tuning_file.hpp"
#include "lib/signature.hpp"

namespace mullion::detail {

/// An algorithm with its parameters.
struct Selection {
  const Algorithm* algorithm = nullptr;
  int radix = default_radix;
  std::size_t slice_bytes = std::numeric_limits<std::size_t>::max();  ///< A slot may be smaller.
  Access access = Access::put;

  friend bool operator==(const Selection&, const Selection&) = default;
};

inline Order order_for(Op::Kind op) { return op == Op::Kind::function ? Order::by_rank : Order::any; }

/// Chooses a team's algorithms: by its rules, and else the defaults. That depends only on what all ranks know, and
/// never on the channels. `bytes` are those of a call's signature.
class Selector {
 public:
  /// `memory` is the device's for the calls on a stream, and only for those. The rules of `tuned`, which may be null,
  /// come after all of the settings'.
  Selector(const Shape& shape, const Settings& settings, MemoryKind memory = MemoryKind::host,
           const TuningFile::Section* tuned = nullptr);

  [[nodiscard]] Selection select(Collective collective, std::size_t bytes, Order needed = Order::any) const;

  /// Calls of fewer bytes get the one-step algorithm, and fit the board. 0 if none do.
  [[nodiscard]] std::size_t direct_limit(Collective collective) const;

  /// Calls of fewer bytes fit the board, in one step or by steps_on_board().
  [[nodiscard]] std::size_t board_limit(Collective collective) const;

  /// The best rule that names that algorithm for such a call, or null.
  [[nodiscard]] const Rule* rule_for(const Algorithm& algorithm, std::size_t bytes) const;

  /// Whether the tuning file has the drop-in leave such a call to MPI, if it says.
  [[nodiscard]] std::optional<bool> prefers_mpi(Signature signature) const;

  /// What turns a signature's bytes into the size that rules mean.
  [[nodiscard]] std::size_t weight_of(Collective collective) const;

 private:
  [[nodiscard]] std::size_t default_limit(Collective collective) const;
  [[nodiscard]] std::vector<Rule> rules_in(std::string_view typed) const;
  [[nodiscard]] bool applies(const Rule& rule, Collective collective, std::size_t bytes) const;

  const Shape& shape_;
  bool reproducible_;
  MemoryKind memory_;
  std::vector<Rule> rules_;  // those for this team's size and memory, best first
  std::vector<Rule> leave_;
  std::vector<Rule> take_;
};

}  // namespace mullion::detail
