#pragma once

#include <mutex>

#include "coll/check/single_pass.hpp"
#include "coll/execute/call_cache.hpp"
#include "coll/select/selector.hpp"
#include "gpu/execute/launches.hpp"
#include "gpu/memory/device_heap.hpp"
#include "gpu/team/connections.hpp"
#include "gpu/team/watch.hpp"
#include "rma/team/team_state.hpp"

namespace mullion::detail {

/// All that a team has on its GPU.
class DeviceTeam final : public TeamWork {
 public:
  /// The first call makes it, on the current device. An Error if there is none.
  static DeviceTeam& of(TeamState& team);

  /// Collective, within a call that has been entered. If one rank has no GPU, all throw.
  static DeviceTeam& on_all_ranks(TeamState& team);

  DeviceTeam(TeamContext& context, Device device);
  DeviceTeam(const DeviceTeam&) = delete;
  DeviceTeam& operator=(const DeviceTeam&) = delete;
  ~DeviceTeam() override;

  [[nodiscard]] Device device() const { return device_; }
  [[nodiscard]] const Alarm* alarm() const { return &watch_.alarm(); }
  [[nodiscard]] DeviceHeap& heap() { return heap_; }

  /// These take calls that are known to be good. Any failure breaks the team.
  void run(const Call& call, const Extras& extras, const Arithmetic& arithmetic, const CallId& id, LaunchTarget target);
  void run(const Exchange& exchange, LaunchTarget target);

  /// Collective.
  TeamOnDevice connect();

  /// Returns once the calls on streams have ended.
  void settle() noexcept;

  /// Also ends the waits of the program's own kernels, if the team is broken.
  bool advance() noexcept override;

  void let_go_of_all(Departure how) noexcept override;

  /// Freeing a GPU's memory waits for all its kernels, and another team's may be waiting for a later call of a peer's.
  [[nodiscard]] bool may_end_now() const override;
  void disconnect() noexcept override;
  bool sends_finished() override;

 private:
  std::shared_ptr<const Program> make_program(const Call& call, const Extras& extras, const Arithmetic& arithmetic);
  [[nodiscard]] bool may_be_single_pass(const Signature& signature);
  SinglePassCode single_pass_for(const Call& call, const Arithmetic& arithmetic, const CallId& id);
  bool work() noexcept;
  template <class Start>
  void enqueue(std::uint64_t number, Start start);
  bool launch(const std::shared_ptr<const Program>& program, Execution execution, const SinglePassCode* single_pass,
              const CallId& id, LaunchTarget target);

  TeamContext& context_;
  Device device_;
  KernelWatch watch_;
  Launches launches_;
  DeviceHeap heap_;

  std::mutex mutex_;  // for all below, but for the relay
  Connections connections_;
  Selector selector_;
  CallCache<Program> programs_;
  SinglePassCache single_passes_;
  const DevicePart* barrier_ = nullptr;
};

}  // namespace mullion::detail
