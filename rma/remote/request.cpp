#include "rma/remote/request.hpp"

#include <mullion/detail/remote.hpp>

#include <algorithm>

#include "rma/team/team_state.hpp"

namespace mullion::detail {
namespace {

class PendingOperation final : public Pending {
 public:
  PendingOperation(const Part& part, std::shared_ptr<Operation> operation)
      : region_(part.region), rank_(part.rank), operation_(std::move(operation)) {}
  PendingOperation(const PendingOperation&) = delete;
  PendingOperation& operator=(const PendingOperation&) = delete;

  // It waits even while an exception unwinds, since MPI cannot take an operation back.
  ~PendingOperation() override {
    try {
      if (!operation_->is_finished() && !region_->team->is_forked()) wait();
    } catch (...) {  // It has broken the team.
    }
  }

  bool test() override { return region_->team->rma_queues.test(rank_, *operation_); }
  void wait() override { region_->team->rma_queues.wait(rank_, *operation_); }

 private:
  std::shared_ptr<RegionBase> region_;
  int rank_;
  std::shared_ptr<Operation> operation_;
};

class Joined final : public Pending {
 public:
  explicit Joined(std::vector<Request> requests) : requests_(std::move(requests)) {}

  bool test() override {
    std::erase_if(requests_, [](Request& request) { return request.test(); });
    return requests_.empty();
  }
  void wait() override { wait_all(requests_); }

 private:
  std::vector<Request> requests_;
};

}  // namespace

std::unique_ptr<Pending> perform(const Part& part, const std::shared_ptr<Operation>& operation, Mode mode,
                                 RegionBase* buffer, RegionBase* flags) {
  RmaQueues& rma_queues = part.region->team->rma_queues;
  if (mode == Mode::blocking) {
    rma_queues.run(part.rank, *operation);
    return nullptr;
  }
  auto pending = mode == Mode::nonblocking ? std::make_unique<PendingOperation>(part, operation) : nullptr;
  operation->borrow({part.region.get(), buffer, flags});
  rma_queues.start(part.rank, operation);
  return pending;
}

std::unique_ptr<Pending> join(std::vector<Request> requests) { return std::make_unique<Joined>(std::move(requests)); }

void refuse_empty_future() { fail(ErrorCode::invalid_argument, "wait: this future is empty, or was moved from"); }

}  // namespace mullion::detail
