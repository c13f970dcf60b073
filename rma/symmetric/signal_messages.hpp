#pragma once

#include <mullion/shared_region.hpp>

#include <map>
#include <mutex>
#include <vector>

#include "rma/team/team_state.hpp"

namespace mullion::detail {

/// A put with a signal, as one message that the target carries out when it next waits or polls. Through MPI's windows
/// it would take three trips, since the data must be complete before the flag is sent. Any thread may call it.
///
/// The target may be blocked in MPI, where it serves windows but reads no message of ours. So the origin keeps each
/// message until complete(), which takes back those that are still unread and carries them out through the windows.
/// Two words for each origin, at the target, decide who carries out message n, as in Dekker's algorithm. The target
/// sets its progress to 2n - 1, and then reads how many the origin has taken back. If n is not among those it carries
/// it out, and sets 2n. The origin writes its count as taken back, and then reads the progress until that is even.
class SignalMessages final : public PendingWork {
 public:
  static constexpr std::size_t longest_put = MpiLink::most_enclosed - 128;

  struct Put {
    RegionView data;  ///< from its first byte on, like the next; empty if there are no bytes
    RegionView flag;
    std::span<const std::byte> bytes;
    Signal signal;
    std::uint64_t value;

    // Both are complete on return.
    void through_windows(int rank) const;
    void on_own_part(int rank) const;
  };

  /// Collective.
  explicit SignalMessages(const Team& team);
  SignalMessages(const SignalMessages&) = delete;
  SignalMessages& operator=(const SignalMessages&) = delete;
  ~SignalMessages() override { withdraw(); }

  /// Copies the bytes.
  void send(const Put& put, int rank);

  /// Returns once those for `rank`, which may be any_rank, have taken effect.
  void complete(int rank);

  /// Collective, and the last.
  void close();

  bool advance() noexcept override;

 private:
  using Message = std::span<const std::byte>;

  static std::size_t progress_of(int origin) { return 2 * at(origin); }
  static std::size_t taken_back_by(int origin) { return 2 * at(origin) + 1; }

  void complete_kept(int rank);
  void complete_one(int rank, const std::vector<Message>& messages);
  void receive(Message message) const;
  [[nodiscard]] Put put_in(Message message) const;

  TeamState& team_;
  SharedRegion<std::uint64_t> words_;
  std::vector<std::byte> inbox_;

  std::mutex mutex_;                   // for all below
  std::vector<std::uint64_t> counts_;  // by target
  std::map<int, std::vector<Message>> kept_;
  std::vector<std::byte> log_;  // in which those lie; it never moves
  SendQueue sends_;
};

}  // namespace mullion::detail
