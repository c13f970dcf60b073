#pragma once

#include <mullion/error.hpp>

#include <cstdint>
#include <cstring>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "rma/team/roster.hpp"

// The collectives by which ranks agree while they set something up. Each is also a barrier. They take log2(P) rounds of
// plain messages, which need no channel and, unlike MPI's own collectives, can be abandoned when the team breaks.
namespace mullion::detail {

inline constexpr std::uint64_t no_opinion = std::numeric_limits<std::uint64_t>::max();

/// Replaces each word by its minimum over all ranks.
void minimum(Roster& roster, std::span<std::uint64_t> words);

inline std::uint64_t minimum(Roster& roster, std::uint64_t word) {
  minimum(roster, std::span{&word, 1});
  return word;
}

inline bool on_all_ranks(Roster& roster, bool condition) { return minimum(roster, condition ? 1U : 0U) == 1; }

inline void meet(Roster& roster) { minimum(roster, no_opinion); }

/// Between a meeting and one of MPI's blocking collectives. A late rank can pass the first with what others sent before
/// they gave up, and would then wait in MPI for ever.
inline void meet_again(Roster& roster) { meet(roster); }

/// All ranks' records of equal size, in rank order.
std::vector<std::byte> gather_all_bytes(Roster& roster, std::span<const std::byte> record);

template <Element T>
std::vector<T> gather_all(Roster& roster, const T& record) {
  const std::vector<std::byte> bytes = gather_all_bytes(roster, bytes_in(record));
  std::vector<T> records(at(roster.size()));
  std::memcpy(records.data(), bytes.data(), bytes.size());
  return records;
}

std::string broadcast_text(Roster& roster, const std::string& message, int root);

/// If any rank has an error, all throw the lowest such rank's.
void throw_if_any(Roster& roster, const std::optional<Error>& error);

/// Runs `action`, which does not communicate. If it fails on any rank, all ranks throw.
template <class Action>
void all_or_none(Roster& roster, Action action) {
  std::optional<Error> error;
  try {
    action();
  } catch (const Error& caught) {
    error = caught;
  } catch (const std::bad_alloc&) {
    error = lack_of_memory(roster.rank());
  }
  throw_if_any(roster, error);
}

}  // namespace mullion::detail
