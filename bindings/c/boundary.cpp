#include "bindings/c/boundary.hpp"

#include <algorithm>
#include <array>

#include "lib/kernels/kernels.hpp"

namespace mullion::detail {
namespace {

static_assert(MULLION_LOCATED_FLOAT64_PAIR + 1 == dtype_count && MULLION_MAXLOC + 1 == op_count);
static_assert(MULLION_ERROR_GPU == static_cast<int>(ErrorCode::gpu) + 1);

thread_local std::array<char, 1024> last_error{};

mullion_status keep_error(ErrorCode code, std::string_view message) {
  last_error[message.copy(last_error.data(), last_error.size() - 1)] = '\0';
  return static_cast<mullion_status>(static_cast<int>(code) + 1);
}

}  // namespace

mullion_status status_of_exception() noexcept {
  try {
    throw;
  } catch (const Error& error) {
    return keep_error(error.code(), error.what());
  } catch (const std::bad_alloc&) {
    return keep_error(ErrorCode::out_of_memory, "this rank is out of memory");
  } catch (const std::exception& other) {
    return keep_error(ErrorCode::aborted, other.what());
  }
}

DType dtype_for(mullion_type type) {
  if (static_cast<unsigned>(type) >= dtype_count) fail(ErrorCode::invalid_argument, +type, " is not a mullion_type");
  return static_cast<DType>(type);
}

Op op_for(mullion_op op) {
  if (static_cast<unsigned>(op) >= op_count) fail(ErrorCode::invalid_argument, +op, " is not a mullion_op");
  return Op{static_cast<Op::Kind>(op)};
}

View view_for(const void* data, std::int64_t count, DType type) {
  const View view = view_of(Buffer{const_cast<void*>(data), count, type});
  if (data == nullptr && count > 0)
    fail(ErrorCode::invalid_argument, "a buffer of ", count, " elements is a null pointer");
  return view;
}

HowInC::HowInC(mullion_how how) : kind_(static_cast<Kind>(how.opaque_kind)), pointer_(how.opaque_pointer) {
  if (static_cast<unsigned>(how.opaque_kind) > static_cast<unsigned>(Kind::on_stream)) {
    fail(ErrorCode::invalid_argument, "the last argument does not come from mullion_blocking() or its kin");
  }
  if (kind_ == Kind::nonblocking)
    required(static_cast<mullion_request*>(pointer_), "the place for the request") = nullptr;
  if (kind_ == Kind::persistent) required(static_cast<mullion_plan*>(pointer_), "the place for the plan") = nullptr;
}

Mode HowInC::mode() const {
  if (kind_ > Kind::detached)
    fail(ErrorCode::invalid_argument, "only collectives, sends and receives have plans and streams");
  return kind_ == Kind::blocking ? Mode::blocking : kind_ == Kind::nonblocking ? Mode::nonblocking : Mode::detached;
}

void HowInC::deliver(std::unique_ptr<Pending> pending) const {
  if (kind_ == Kind::nonblocking)
    *static_cast<mullion_request*>(pointer_) = reinterpret_cast<mullion_request>(pending.release());
}

void HowInC::deliver(Plan plan) const {
  *static_cast<mullion_plan*>(pointer_) =
      std::make_unique<mullion_plan_handle>(mullion_plan_handle{std::move(plan)}).release();
}

}  // namespace mullion::detail

const char* mullion_last_error() { return mullion::detail::last_error.data(); }
