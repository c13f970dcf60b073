#pragma once

#include <array>
#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "gpu/execute/program.hpp"
#include "rma/team/team_context.hpp"

namespace mullion::detail {

/// Plays the far end of the FIFOs to GPUs that are out of reach, and carries their slots as messages. The slots are
/// in pinned memory, or on the device if MPI takes that. Any thread may call it.
class Relay {
 public:
  Relay(const TeamContext& context, Device device, const FifoTable& table);

  /// The peer's entries of the table.
  std::vector<Fifo> open(int peer);

  /// For a program that is to run after all earlier ones. False if it has nothing to relay.
  bool expect(const Program& program);

  /// The same answer, without taking the program on.
  bool serves(const Program& program);

  /// Does what it can without waiting. Gives a rank for which something is left.
  std::optional<int> advance();

  // For the team's end.
  void cancel_receives() noexcept;
  bool sends_finished();

 private:
  struct Flow {
    std::uint64_t expected = 0;
    std::uint64_t started = 0;
    std::uint64_t finished = 0;
    std::array<TransportRequest, fifo_slots> transfers{};  // Each has a slot's header as its label.

    TransportRequest& transfer(std::uint64_t ticket) { return transfers[ticket % fifo_slots]; }
  };

  struct Line {
    int peer;
    Tag tag;
    Fifo fifo;  // as the kernel has it
    Flow out{};
    Flow in{};

    [[nodiscard]] bool is_idle() const { return out.finished == out.expected && in.finished == in.expected; }
  };

  struct Peer {
    PooledMemory controls;
    std::vector<PooledMemory> slots;
    std::vector<Line> lines;  // by lane and block
  };

  [[nodiscard]] std::span<std::byte> slot_of(std::byte* slots, std::uint64_t ticket) const;
  bool expect(const StepCode& step, int peer, Flow Line::*flow);
  void send(Line& line) const;
  void receive(Line& line) const;
  template <class Visit>
  void for_each_line(Visit visit);

  const TeamContext& context_;
  Device device_;
  FifoTable table_;
  unsigned blocks_;

  std::mutex mutex_;  // for all below
  std::map<int, Peer> peers_;
  std::vector<Line*> busy_;
};

}  // namespace mullion::detail
