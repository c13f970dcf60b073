// Requests and plans in C. A request is the address of its Pending.
#include "bindings/c/boundary.hpp"
#include "coll/api/gpu_calls.hpp"

struct mullion::detail::PlanAccess {
  static const std::shared_ptr<const Prepared>& call_of(const Plan& plan) { return plan.call_; }
};

using namespace mullion;
using namespace mullion::detail;

namespace {

mullion_how how_for(HowInC::Kind kind, void* pointer = nullptr) { return {static_cast<int>(kind), pointer}; }

Pending* pending_behind(mullion_request request) { return reinterpret_cast<Pending*>(request); }

}  // namespace

mullion_how mullion_blocking() { return how_for(HowInC::Kind::blocking); }
mullion_how mullion_nonblocking(mullion_request* request) { return how_for(HowInC::Kind::nonblocking, request); }
mullion_how mullion_detached() { return how_for(HowInC::Kind::detached); }
mullion_how mullion_persistent(mullion_plan* plan) { return how_for(HowInC::Kind::persistent, plan); }
mullion_how mullion_on_stream(void* stream) { return how_for(HowInC::Kind::on_stream, stream); }

mullion_status mullion_wait(mullion_request* request) {
  return guarded([&] {
    Request{std::unique_ptr<Pending>{pending_behind(std::exchange(required(request, "the request"), nullptr))}}.wait();
  });
}

mullion_status mullion_wait_all(mullion_request* requests, int64_t count) {
  return guarded([&] {
    std::exception_ptr first_failure;
    for (mullion_request& request : std::span{requests, view_for(requests, count, DType::uint64).count}) {
      try {
        Request{std::unique_ptr<Pending>{pending_behind(std::exchange(request, nullptr))}}.wait();
      } catch (...) {
        if (!first_failure) first_failure = std::current_exception();
      }
    }
    if (first_failure) std::rethrow_exception(first_failure);
  });
}

mullion_status mullion_test(mullion_request* request, int* is_complete) {
  return guarded([&] {
    int& answer = required(is_complete, "is_complete");
    std::unique_ptr<Pending> pending{pending_behind(std::exchange(required(request, "the request"), nullptr))};
    answer = 1;
    if (!pending || pending->test()) return Request{std::move(pending)}.wait();
    answer = 0;
    *request = reinterpret_cast<mullion_request>(pending.release());
    advance_pending_work();
  });
}

mullion_status mullion_plan_start(mullion_plan plan, mullion_how how) {
  return guarded([&] {
    const HowInC completion{how};
    const std::shared_ptr<const Prepared>& call = PlanAccess::call_of(required(plan, "the plan").plan);
    switch (completion.kind()) {
      case HowInC::Kind::blocking: return Request{call->start(call)}.wait();
      case HowInC::Kind::nonblocking: return completion.deliver(call->start(call));
      case HowInC::Kind::on_stream: return gpu_calls().enqueue_plan(*call, completion.stream());
      default: fail(ErrorCode::invalid_argument, "a plan starts blocking, nonblocking or on a stream");
    }
  });
}

void mullion_plan_free(mullion_plan* plan) { free_handle(plan); }
