#include "rma/mpi/progress.hpp"

#include <atomic>
#include <mutex>

#include "lib/immortal.hpp"
#include "rma/mpi/handles.hpp"

namespace mullion::detail {
namespace {

struct IdleReceive {
  std::mutex mutex;  // Two threads must not test one request at once.
  Communicator self;
  MpiRequest request;
};

IdleReceive& idle_receive() {
  static Immortal<IdleReceive> instance;
  return instance.value;
}

[[gnu::tls_model("initial-exec")]] thread_local bool is_barred = false;

constinit std::atomic<int> passive_targets{0};

}  // namespace

PassiveTarget::PassiveTarget() { ++passive_targets; }
PassiveTarget::~PassiveTarget() { --passive_targets; }
bool PassiveTarget::exists() { return passive_targets.load(std::memory_order_relaxed) > 0; }

void bar_thread_from_mpi() noexcept { is_barred = true; }
bool is_barred_from_mpi() noexcept { return is_barred; }

void start_driving_mpi() {
  IdleReceive& idle = idle_receive();
  const std::lock_guard lock{idle.mutex};
  if (idle.request.is_pending()) return;
  idle.self = Communicator::copy_of(MPI_COMM_SELF);
  check_mpi(PMPI_Irecv(nullptr, 0, MPI_BYTE, 0, 0, idle.self.get(), idle.request.out()), "MPI_Irecv");
}

void stop_driving_mpi() noexcept {
  IdleReceive& idle = idle_receive();
  const std::lock_guard lock{idle.mutex};
  idle.request.cancel();
  idle.self = {};
}

// If MPI has failed, the next call that needs it finds that out.
void drive_mpi() noexcept {
  if (is_barred) return;
  IdleReceive& idle = idle_receive();
  const std::unique_lock lock{idle.mutex, std::try_to_lock};
  int ignored = 0;
  if (lock && idle.request.is_pending()) PMPI_Test(idle.request.out(), &ignored, MPI_STATUS_IGNORE);
}

}  // namespace mullion::detail
