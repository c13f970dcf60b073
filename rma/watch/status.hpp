#pragma once

#include <mullion/error.hpp>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <exception>
#include <optional>
#include <string_view>

#include "lib/signature.hpp"
#include "lib/system/cpu.hpp"

namespace mullion::detail {

/// Why a team is broken, as plain bytes.
struct Cause {
  Cause() = default;
  Cause(const Error& error, std::uint64_t first_call) : first_lost_call(first_call), code(error.code()) {
    const std::string_view what = error.what();
    std::copy_n(what.begin(), std::min(what.size(), message.size() - 1), message.begin());
  }

  [[nodiscard]] Error error() const { return Error{code, message.data()}; }

  std::uint64_t first_lost_call = 0;  ///< Earlier calls can still complete.
  ErrorCode code = ErrorCode::aborted;
  bool is_beyond_repair = false;  ///< Some rank will never take part in the team's end.
  bool has_no_catcher = false;    ///< Its finder had left the team, and so had no call to throw it from.
  std::array<char, 757> message{};
};

/// How a rank left its team.
enum class Departure : std::uint8_t { none, orderly, by_exception };

/// That of a destructor which runs now.
inline Departure departure_now() {
  return std::uncaught_exceptions() > 0 ? Departure::by_exception : Departure::orderly;
}

/// Why a rank starts a survey. Ranks with the same reason let one of them speak.
enum class Occasion : std::uint8_t { stalled_call, other_stall, timeout };
inline constexpr std::size_t occasion_count = 3;

/// The same on all of a machine's processes.
using Moment = std::chrono::steady_clock::time_point;

/// When a rank last started a survey, and for which call. That is 0 for a wait outside the order of calls.
struct SurveyStart {
  Moment time;
  std::uint64_t call = 0;
};

/// What a rank shows the other ranks of its node: its last calls, and whether it has left or broken the team. Only that
/// rank writes it, and others read it only once they have waited, so the writes stay in the rank's own cache. All
/// zeros is its initial state.
class Status {
 public:
  static constexpr std::uint64_t calls_kept = 64;

  void record(const CallId& call) {
    Entry& entry = log_[call.number % calls_kept];
    const auto [bytes, rest, operand] = call.signature.words();
    // A sequence lock: each release here pairs with the acquire of the same word in recall().
    entry.number.store(0, std::memory_order_relaxed);
    entry.digest.store(call.digest, std::memory_order_release);
    entry.signature[0].store(bytes, std::memory_order_release);
    entry.signature[1].store(rest, std::memory_order_release);
    entry.signature[2].store(operand, std::memory_order_release);
    entry.number.store(call.number, std::memory_order_release);
    entered_.store(call.number, std::memory_order_release);  // pairs with entered()
  }

  /// The number of the last call that the rank began.
  [[nodiscard]] std::uint64_t entered() const { return entered_.load(std::memory_order_acquire); }

  /// The call at the front of the rank's queue, or 0 once that is empty. It is set before the next call is entered.
  void hold(std::uint64_t number) { held_.store(number, std::memory_order_release); }  // pairs with reached()

  /// The rank has finished all calls before this one.
  [[nodiscard]] std::uint64_t reached() const {
    const std::uint64_t last = entered();
    const std::uint64_t held = held_.load(std::memory_order_acquire);
    return held != 0 ? held : last;
  }

  [[nodiscard]] bool has_unfinished(std::uint64_t number) const {
    const std::uint64_t held = held_.load(std::memory_order_acquire);
    return held != 0 && held <= number;
  }

  /// A recent call.
  [[nodiscard]] std::optional<CallId> recall(std::uint64_t number) const {
    const Entry& entry = log_[number % calls_kept];
    if (number == 0 || entry.number.load(std::memory_order_acquire) != number) return std::nullopt;
    const std::uint64_t digest = entry.digest.load(std::memory_order_acquire);
    Signature::Words words{};
    for (std::size_t i = 0; i < words.size(); ++i) words[i] = entry.signature[i].load(std::memory_order_acquire);
    if (entry.number.load(std::memory_order_relaxed) != number) return std::nullopt;
    return CallId{number, digest, Signature::from_words(words)};
  }

  /// The recent call with this digest.
  [[nodiscard]] std::optional<CallId> find(std::uint64_t digest) const {
    for (const Entry& entry : log_) {
      const std::optional<CallId> call = recall(entry.number.load(std::memory_order_relaxed));
      if (call && call->digest == digest) return call;
    }
    return std::nullopt;
  }

  /// The rank has given up this call, and will go on with the next.
  void note_failure(std::uint64_t number) { failed_[number % calls_kept].store(number, std::memory_order_relaxed); }
  [[nodiscard]] bool has_failed(std::uint64_t number) const {
    return number != 0 && failed_[number % calls_kept].load(std::memory_order_relaxed) == number;
  }

  // These only inform messages, and order nothing.
  void note_waiting(Moment now) { waiting_at_.store(now, std::memory_order_relaxed); }
  [[nodiscard]] Moment last_seen_waiting() const { return waiting_at_.load(std::memory_order_relaxed); }
  void note(Occasion occasion, SurveyStart survey_start) {
    surveys_[static_cast<std::size_t>(occasion)].call.store(survey_start.call);
    surveys_[static_cast<std::size_t>(occasion)].time.store(survey_start.time);
  }
  [[nodiscard]] SurveyStart last_survey(Occasion occasion) const {
    const auto& [time, call] = surveys_[static_cast<std::size_t>(occasion)];
    return {time.load(), call.load()};
  }

  void leave(Departure how) { departure_.store(how, std::memory_order_release); }  // pairs with departure()
  [[nodiscard]] Departure departure() const { return departure_.load(std::memory_order_acquire); }
  [[nodiscard]] bool has_left() const { return departure() != Departure::none; }

  /// Only the first call sets the message.
  void break_off(const Cause& cause) {
    if (!is_broken()) cause_ = cause;
    first_lost_call_.store(cause.first_lost_call, std::memory_order_relaxed);
    if (cause.is_beyond_repair) beyond_repair_.store(true, std::memory_order_relaxed);
    broken_.store(true, std::memory_order_release);  // pairs with is_broken()
  }
  [[nodiscard]] bool is_broken() const { return broken_.load(std::memory_order_acquire); }

  /// Valid once is_broken().
  [[nodiscard]] Cause cause() const {
    Cause cause = cause_;
    cause.first_lost_call = first_lost_call_.load(std::memory_order_relaxed);
    cause.is_beyond_repair = beyond_repair_.load(std::memory_order_relaxed);
    return cause;
  }

 private:
  struct Entry {
    std::atomic<std::uint64_t> number;
    std::atomic<std::uint64_t> digest;
    std::array<std::atomic<std::uint64_t>, 3> signature;
  };

  struct AtomicSurveyStart {
    std::atomic<Moment> time;
    std::atomic<std::uint64_t> call;
  };

  alignas(flag_spacing) std::atomic<std::uint64_t> entered_;
  std::atomic<std::uint64_t> held_;
  alignas(flag_spacing) std::array<Entry, calls_kept> log_;
  std::array<std::atomic<std::uint64_t>, calls_kept> failed_;
  alignas(flag_spacing) std::atomic<Departure> departure_;
  std::atomic<bool> broken_;
  std::atomic<bool> beyond_repair_;
  std::atomic<std::uint64_t> first_lost_call_;
  Cause cause_;
  alignas(flag_spacing) std::atomic<Moment> waiting_at_;
  std::array<AtomicSurveyStart, occasion_count> surveys_;
};

}  // namespace mullion::detail
