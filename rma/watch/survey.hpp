#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "rma/watch/directory.hpp"

namespace mullion::detail {

/// How far a rank is behind a call, from the least to the most likely to be what holds it up.
enum class Lag : std::uint8_t {
  none,
  waiting,  ///< It waits in something earlier.
  idle,     ///< It has started the call, but is not inside Mullion to advance it.
  absent,   ///< It has not got there, and does not wait either.
};

/// One rank's answer to a survey, as plain bytes: those whom it can see that lag the most.
struct SurveyAnswer {
  void note(int rank, Lag behind);

  bool covers_node = false;  ///< or else it sees only itself
  Lag lag = Lag::none;
  std::uint32_t count = 0;
  std::array<int, 16> first_ranks{};
};

/// The answers to one survey.
class Survey {
 public:
  explicit Survey(const Directory& directory);

  void note(int rank, const SurveyAnswer& answer);

  [[nodiscard]] bool is_complete() const { return unanswered_ == 0; }

  /// Whom the call waits for, as in "ranks 2 and 5, which have not arrived". Empty if nobody lags.
  [[nodiscard]] std::string culprits() const;

  /// The first that it names.
  [[nodiscard]] std::optional<int> first_culprit() const;

 private:
  [[nodiscard]] bool names_laggards() const { return lag_ > Lag::waiting || (lag_ == Lag::waiting && is_complete()); }
  [[nodiscard]] std::vector<std::string> silences() const;

  const Directory& directory_;
  std::map<int, std::vector<int>> ranks_by_node_;
  std::vector<bool> answered_;
  int unanswered_;
  Lag lag_ = Lag::none;
  std::size_t lagging_ = 0;
  std::set<int> known_laggards_;
};

}  // namespace mullion::detail
