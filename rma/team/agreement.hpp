#pragma once

#include <mullion/error.hpp>

#include <cstdint>
#include <cstring>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "rma/team/team_context.hpp"

// The collectives by which ranks agree while they set something up. Each is also a barrier. They take log2(P) rounds of
// plain messages, which need no channel and, unlike MPI's own collectives, can be abandoned when the team breaks.
namespace mullion::detail {

inline constexpr std::uint64_t no_value = std::numeric_limits<std::uint64_t>::max();

/// Replaces each word by its minimum over all ranks.
void minimum(TeamContext& context, std::span<std::uint64_t> words);

inline std::uint64_t minimum(TeamContext& context, std::uint64_t word) {
  minimum(context, std::span{&word, 1});
  return word;
}

inline bool on_all_ranks(TeamContext& context, bool condition) { return minimum(context, condition ? 1U : 0U) == 1; }

inline void meet(TeamContext& context) { minimum(context, no_value); }

/// Between a meeting and one of MPI's blocking collectives. A late rank can pass the first with what others sent before
/// they gave up, and would then wait in MPI for ever.
inline void meet_again(TeamContext& context) { meet(context); }

/// All ranks' records of equal size, in rank order.
std::vector<std::byte> gather_all_bytes(TeamContext& context, std::span<const std::byte> record);

template <Element T>
std::vector<T> gather_all(TeamContext& context, const T& record) {
  const std::vector<std::byte> bytes = gather_all_bytes(context, bytes_in(record));
  std::vector<T> records(at(context.size()));
  std::memcpy(records.data(), bytes.data(), bytes.size());
  return records;
}

std::string broadcast_text(TeamContext& context, const std::string& message, int root);

/// If any rank has an error, all throw the lowest such rank's.
void throw_if_any(TeamContext& context, const std::optional<Error>& error);

/// Runs `action`, which does not communicate. If it fails on any rank, all ranks throw.
template <class Action>
void all_or_none(TeamContext& context, Action action) {
  std::optional<Error> error;
  try {
    action();
  } catch (const Error& caught) {
    error = caught;
  } catch (const std::bad_alloc&) {
    error = lack_of_memory(context.rank());
  }
  throw_if_any(context, error);
}

}  // namespace mullion::detail
