// Atomics on a window, around the faults of the MPIs.
#include <sched.h>

#include <atomic>
#include <cstring>

#include "lib/system/cpu.hpp"
#include "rma/mpi/datatype.hpp"
#include "rma/mpi/window.hpp"

namespace mullion::detail {
namespace {

MPI_Op mpi_op(AtomicOp op) {
  switch (op) {
    case AtomicOp::load: return MPI_NO_OP;
    case AtomicOp::store:
    case AtomicOp::exchange: return MPI_REPLACE;
    case AtomicOp::sum: return MPI_SUM;
    case AtomicOp::prod: return MPI_PROD;
    case AtomicOp::min: return MPI_MIN;
    case AtomicOp::max: return MPI_MAX;
    case AtomicOp::bit_and: return MPI_BAND;
    case AtomicOp::bit_or: return MPI_BOR;
    case AtomicOp::bit_xor: return MPI_BXOR;
    default: return MPI_OP_NULL;
  }
}

// MPI compares only integers. So a floating-point number goes as its bits, unless MPI has to compute with it.
DType type_for(AtomicOp op, DType type) {
  if (op == AtomicOp::sum || op == AtomicOp::prod) return type;
  return type == DType::float32 ? DType::uint32 : type == DType::float64 ? DType::uint64 : type;
}

}  // namespace

// Within one machine, Open MPI 4's rdma component crashes in a 64-bit compare-and-swap. There every 64-bit atomic holds
// a lock of the target's, in shared memory, and compare-and-swap is a get and a put.
class Window::Guard {
 public:
  Guard(const Window& window, int rank, DType type) : window_(window), rank_(rank) {
    if (!window.guards_ || size_of(type) != 8) return;
    word_ = reinterpret_cast<std::uint32_t*>(window.guards_->shared_part(rank));
    // pairs with the store in the destructor
    while (std::atomic_ref{*word_}.exchange(1, std::memory_order_acquire) != 0) {
      window.sync();  // the holder may need this rank's progress
      sched_yield();
    }
  }
  Guard(const Guard&) = delete;
  Guard& operator=(const Guard&) = delete;
  ~Guard() {
    if (word_ == nullptr) return;
    window_.try_flush(rank_);
    std::atomic_ref{*word_}.store(0, std::memory_order_release);  // pairs with the exchange in the constructor
  }

  explicit operator bool() const { return word_ != nullptr; }

 private:
  const Window& window_;
  int rank_;
  std::uint32_t* word_ = nullptr;
};

bool Window::mend_for_one_machine(WindowList& window_list, MPI_Comm team) {
  if (maker_ != Maker::open_mpi_4_rdma) return true;
  guards_ = std::make_unique<Window>(allocate_shared(window_list, team, flag_spacing));
  if (*guards_) std::memset(guards_->shared_part(rank_in(team)), 0, flag_spacing);
  return static_cast<bool>(*guards_);
}

// MPICH 4 and Open MPI 4 compare some unsigned numbers as signed. MPI says nothing of NaN. And it promises that
// operations on a word are atomic with each other only if they name the same datatype. Open MPI 5's rdma component gets
// bitwise operators on 64 bits wrong.
bool Window::can_accumulate(AtomicOp op, DType type) const {
  if (maker_ == Maker::open_mpi_5_rdma && op >= AtomicOp::bit_and && size_of(type) == 8) return false;
  if (!serializes_atomics_ && type_for(op, type) != type_for(AtomicOp::compare_exchange, type)) return false;
  if (op == AtomicOp::min || op == AtomicOp::max) return type >= DType::int8 && type <= DType::int64;
  return mpi_op(op) != MPI_OP_NULL;
}

// Open MPI 4 adds vectors of 8-bit and 16-bit integers with saturation. Fewer than 16 bytes make no vector.
bool Window::saturates(const Accumulation& what) const {
  return maker_ >= Maker::open_mpi && what.op == AtomicOp::sum && size_of(what.type) <= 2;
}

void Window::compare_and_swap(Target target, DType type, const std::byte* expected, const std::byte* desired,
                              std::byte* seen) const {
  const std::size_t bytes = size_of(type);
  if (const Guard guard{*this, target.rank, type}) {
    get(target, {seen, bytes});
    flush(target.rank);
    if (std::memcmp(seen, expected, bytes) == 0) put(target, {desired, bytes});
    return;
  }
  type = type_for(AtomicOp::compare_exchange, type);
  check_mpi(
      PMPI_Compare_and_swap(desired, expected, seen, predefined(type), target.rank, displacement(target), handle_),
      "MPI_Compare_and_swap");
}

void Window::accumulate(Target target, std::size_t count, const Accumulation& what) const {
  const Guard guard{*this, target.rank, what.type};
  accumulate_consecutive(target, count, what);
}

void Window::accumulate(Target target, std::span<const std::size_t> indices, const Accumulation& what) const {
  const Guard guard{*this, target.rank, what.type};
  const bool indexed = takes_indexed_types() && !saturates(what);
  const auto continues = [&](std::size_t begin, std::size_t i) {
    return indexed ? indices[i] > indices[i - 1] && i - begin < most_indices_in_a_call
                   : indices[i] == indices[i - 1] + 1;
  };
  for (std::size_t begin = 0, end = 0; begin < indices.size(); begin = end) {
    for (++end; end < indices.size() && continues(begin, end);) ++end;
    // Open MPI 4's pt2pt component lets a later call on an element overtake an earlier one.
    if (maker_ == Maker::open_mpi_4_pt2pt && begin > 0 && indices[begin] <= indices[begin - 1]) flush(target.rank);
    const std::span<const std::size_t> run = indices.subspan(begin, end - begin);
    if (run.back() - run.front() == run.size() - 1) {
      accumulate_consecutive(target + run.front() * size_of(what.type), run.size(), what.after(begin));
    } else {
      accumulate_once(target, static_cast<int>(run.size()),
                      Datatype::of_indices(run, type_for(what.op, what.type)).get(), what.after(begin));
    }
  }
}

void Window::accumulate_consecutive(Target target, std::size_t count, const Accumulation& what) const {
  const std::size_t size = size_of(what.type);
  // Open MPI 4's rdma component cuts a fetch into pieces of 4 KiB, and puts a short last one's results in the wrong
  // place.
  const std::size_t most_bytes = saturates(what) ? 15 : maker_ == Maker::open_mpi_4_rdma ? 2048 : most_bytes_in_a_call;
  in_pieces(count, most_bytes / size, [&](std::size_t done, int now) {
    accumulate_once(target + done * size, now, MPI_DATATYPE_NULL, what.after(done));
  });
}

// `layout` is that of all `count` elements at the target, or null if they are consecutive.
void Window::accumulate_once(Target target, int count, MPI_Datatype layout, const Accumulation& what) const {
  MPI_Datatype type = predefined(type_for(what.op, what.type));
  MPI_Op op = mpi_op(what.op);
  const int layouts = layout == MPI_DATATYPE_NULL ? count : 1;
  if (layout == MPI_DATATYPE_NULL) layout = type;
  const MPI_Aint at = displacement(target);
  if (what.previous == nullptr) {
    check_mpi(PMPI_Accumulate(what.operands, count, type, target.rank, at, layouts, layout, op, handle_),
              "MPI_Accumulate");
  } else if (count == 1) {
    check_mpi(PMPI_Fetch_and_op(what.operands, what.previous, type, target.rank, at, op, handle_), "MPI_Fetch_and_op");
  } else {
    check_mpi(PMPI_Get_accumulate(what.operands, count, type, what.previous, count, type, target.rank, at, layouts,
                                  layout, op, handle_),
              "MPI_Get_accumulate");
  }
}

MpiRequest Window::start_update(Target target, WordUpdate& update) const {
  MpiRequest request;
  check_mpi(PMPI_Rget_accumulate(&update.operand, 1, MPI_UINT64_T, &update.previous, 1, MPI_UINT64_T, target.rank,
                                 displacement(target), 1, MPI_UINT64_T,
                                 update.kind == WordUpdate::Kind::add ? MPI_SUM : MPI_REPLACE, handle_, request.out()),
            "MPI_Rget_accumulate");
  return request;
}

}  // namespace mullion::detail
