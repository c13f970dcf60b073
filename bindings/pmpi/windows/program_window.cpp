#include "bindings/pmpi/windows/program_window.hpp"

#include <numeric>

#include "rma/mpi/window.hpp"

namespace mullion::detail {
namespace {

void check_assertion(int assertion, int allowed) {
  if ((assertion & ~allowed) != 0)
    WindowMistake::raise(MPI_ERR_ASSERT, "the assertion ", assertion, " is not one of this function's");
}

Epochs::Check check_for(int assertion) {
  check_assertion(assertion, MPI_MODE_NOCHECK);
  return assertion == 0 ? Epochs::Check::needed : Epochs::Check::needless;
}

void check_room(const AccessBuffer& source, const AccessBuffer& destination) {
  if (source.typed.bytes > destination.typed.bytes)
    WindowMistake::raise(MPI_ERR_TRUNCATE, source.typed.bytes, " bytes do not fit a buffer of ",
                         destination.typed.bytes);
}

void check_same_elements(const Datatypes& datatypes, const AccessBuffer& operands, const AccessBuffer& target,
                         MPI_Op op) {
  if (operands.element == target.element || op == MPI_REPLACE) return;
  const TypeInfo* const given = datatypes.find(operands.element);
  const TypeInfo* const held = datatypes.find(target.element);
  if (given != nullptr && held != nullptr && given->type != held->type)
    WindowMistake::raise(MPI_ERR_TYPE, "the origin has elements of ", given->type, " and the target of ", held->type);
}

// Open MPI lets some calls out of turn pass within a node, and programs have come to make them.
bool is_mpi_lenient() { return is_open_mpi(); }

}  // namespace

ProgramWindow::ProgramWindow(const WindowRequest& request, WindowMemory memory, const Datatypes& datatypes,
                             Monitor& monitor)
    : datatypes_(datatypes),
      memory_(std::move(memory)),
      rank_(rank_in(request.communicator)),
      epochs_(memory_.for_epochs, rank_, static_cast<int>(memory_.parts.size()), monitor),
      group_(request.communicator),
      base_(request.flavor == Flavor::create ? request.base : memory_.parts[at(rank_)].base),
      bytes_(request.bytes),
      unit_(static_cast<int>(request.unit)),
      flavor_(request.flavor == Flavor::create   ? MPI_WIN_FLAVOR_CREATE
              : request.flavor == Flavor::shared ? MPI_WIN_FLAVOR_SHARED
                                                 : MPI_WIN_FLAVOR_ALLOCATE) {}

std::optional<void*> ProgramWindow::attribute(int key) {
  if (key == MPI_WIN_BASE) return base_;
  if (key == MPI_WIN_SIZE) return &bytes_;
  if (key == MPI_WIN_DISP_UNIT) return &unit_;
  if (key == MPI_WIN_CREATE_FLAVOR) return &flavor_;
  return key == MPI_WIN_MODEL ? std::optional<void*>{&model_} : std::nullopt;
}

// Gives `target` its place in that rank's part, once this rank may access it.
const TypedBytes& ProgramWindow::reach(AccessBuffer& target, MPI_Count count, int rank, MPI_Aint displacement) {
  check_rank(rank);
  const WindowPart& part = memory_.parts[at(rank)];
  const AccessRange range{target.typed, count, rank, displacement, part};
  if (!epochs_.is_open_to(rank) && !epochs_.admit(rank)) range.refuse_without_epoch();
  target.typed.origin = displaced(part.base, range.origin());
  return target.typed;
}

[[gnu::noinline]] std::size_t ProgramWindow::put_any(const void* origin, MPI_Count count, MPI_Datatype type, int rank,
                                                     MPI_Aint displacement, MPI_Count target_count,
                                                     MPI_Datatype target_type) {
  if (rank == MPI_PROC_NULL) return 0;
  const AccessBuffer source{datatypes_, {origin, count, type}};
  AccessBuffer target{datatypes_, {nullptr, target_count, target_type}};
  check_room(source, target);
  copy_typed(reach(target, target_count, rank, displacement), source.typed);
  return source.typed.bytes;
}

[[gnu::noinline]] std::size_t ProgramWindow::get_any(void* origin, MPI_Count count, MPI_Datatype type, int rank,
                                                     MPI_Aint displacement, MPI_Count target_count,
                                                     MPI_Datatype target_type) {
  if (rank == MPI_PROC_NULL) return 0;
  const AccessBuffer destination{datatypes_, {origin, count, type}};
  AccessBuffer target{datatypes_, {nullptr, target_count, target_type}};
  check_room(target, destination);
  copy_typed(destination.typed, reach(target, target_count, rank, displacement));
  return target.typed.bytes;
}

[[gnu::noinline, gnu::flatten]] std::size_t ProgramWindow::accumulate(const void* origin, MPI_Count count,
                                                                      MPI_Datatype type, int rank,
                                                                      MPI_Aint displacement, MPI_Count target_count,
                                                                      MPI_Datatype target_type, MPI_Op op) {
  if (op == MPI_NO_OP) WindowMistake::raise(MPI_ERR_OP, "MPI_NO_OP is only for the functions that fetch");
  if (rank == MPI_PROC_NULL) return 0;
  const AccessBuffer operands{datatypes_, {origin, count, type}};
  AccessBuffer target{datatypes_, {nullptr, target_count, target_type}};
  check_room(operands, target);
  check_same_elements(datatypes_, operands, target, op);
  reach(target, target_count, rank, displacement);
  if (operands.typed.bytes == 0) return 0;
  const auto guard = [&] { return epochs_.accumulation_on(rank); };
  const TypeInfo* const known =
      op == MPI_SUM && target.typed.map != nullptr ? datatypes_.find(target.element) : nullptr;
  const RowSumKernel add = known != nullptr && !known->is_fortran_logical
                               ? kernels().row_sums[static_cast<std::size_t>(known->type)]
                               : nullptr;
  const std::optional<TypeMap::Row> row =
      add != nullptr ? target.typed.map->as_row(static_cast<std::size_t>(target_count)) : std::nullopt;
  if (row && row->bytes <= sizeof(TypedBytes::Piece) && operands.typed.bytes == target.typed.bytes) {
    add_to_row(target.typed.origin, *row, operands.typed, add, guard);
  } else {
    accumulate_typed(target.typed, operands.typed, {},
                     ElementOperator{datatypes_.find(target.element), op, target.element}, guard);
  }
  return operands.typed.bytes;
}

[[gnu::noinline]] std::size_t ProgramWindow::get_accumulate(const void* origin, MPI_Count count, MPI_Datatype type,
                                                            void* result, MPI_Count result_count,
                                                            MPI_Datatype result_type, int rank, MPI_Aint displacement,
                                                            MPI_Count target_count, MPI_Datatype target_type,
                                                            MPI_Op op) {
  if (rank == MPI_PROC_NULL) return 0;
  const AccessBuffer operands{datatypes_, op == MPI_NO_OP ? MpiBuffer{} : MpiBuffer{origin, count, type}};
  const AccessBuffer results{datatypes_, {result, result_count, result_type}};
  AccessBuffer target{datatypes_, {nullptr, target_count, target_type}};
  check_room(operands, target);
  check_same_elements(datatypes_, operands, target, op);
  check_room(target, results);
  reach(target, target_count, rank, displacement);
  if (target.typed.bytes == 0) return 0;
  accumulate_typed(target.typed, operands.typed, results.typed,
                   ElementOperator{datatypes_.find(target.element), op, target.element},
                   [&] { return epochs_.accumulation_on(rank); });
  return target.typed.bytes;
}

// Programs pass one buffer as the operand and the result, although they must not.
std::size_t ProgramWindow::fetch_and_op(const void* origin, void* result, MPI_Datatype type, int rank,
                                        MPI_Aint displacement, MPI_Op op) {
  std::array<std::byte, 32> old;
  const TypeInfo* const known = datatypes_.find(type);
  std::byte* const element = plain_target(known, 1, rank, displacement).data();
  if (element == nullptr || known->size > old.size())
    return get_accumulate(origin, 1, type, result, 1, type, rank, displacement, 1, type, op);
  const ElementOperator combiner{known, op, type};
  {
    const auto held = epochs_.accumulation_on(rank);
    move_for_peer(old.data(), element, known->size);
    if (op != MPI_NO_OP) combiner.apply(element, static_cast<const std::byte*>(origin), known->size);
  }
  move_for_peer(static_cast<std::byte*>(result), old.data(), known->size);
  return known->size;
}

std::size_t ProgramWindow::compare_and_swap(const void* origin, const void* expected, void* result, MPI_Datatype type,
                                            int rank, MPI_Aint displacement) {
  if (rank == MPI_PROC_NULL) return 0;
  std::array<std::byte, 32> old;
  AccessBuffer target{datatypes_, {nullptr, 1, type}};
  const std::size_t bytes = target.typed.bytes;
  if (target.element != type || target.typed.map != nullptr || bytes > old.size())
    WindowMistake::raise(MPI_ERR_TYPE, "the datatype is not a predefined one that can be compared");
  std::byte* const element = reach(target, 1, rank, displacement).origin;
  {
    const auto held = epochs_.accumulation_on(rank);
    move_for_peer(old.data(), element, bytes);
    if (std::memcmp(old.data(), expected, bytes) == 0)
      move_for_peer(element, static_cast<const std::byte*>(origin), bytes);
  }
  move_for_peer(static_cast<std::byte*>(result), old.data(), bytes);
  return bytes;
}

void ProgramWindow::fence(int assertion) {
  check_assertion(assertion, MPI_MODE_NOSTORE | MPI_MODE_NOPUT | MPI_MODE_NOPRECEDE | MPI_MODE_NOSUCCEED);
  epochs_.fence((assertion & MPI_MODE_NOSUCCEED) == 0);
}

void ProgramWindow::post(MPI_Group group, int assertion) {
  check_assertion(assertion, MPI_MODE_NOCHECK | MPI_MODE_NOSTORE | MPI_MODE_NOPUT);
  epochs_.post(ranks_of(group));
}

void ProgramWindow::start(MPI_Group group, int assertion) {
  check_assertion(assertion, MPI_MODE_NOCHECK);
  epochs_.start(ranks_of(group));
}

std::vector<int> ProgramWindow::ranks_of(MPI_Group group) const {
  if (group == MPI_GROUP_NULL) WindowMistake::raise(MPI_ERR_GROUP, "the group is null");
  int size = 0;
  check_mpi(PMPI_Group_size(group, &size), "MPI_Group_size");
  std::vector<int> ranks(2 * at(size));  // in the window, and then in the group
  std::iota(ranks.begin() + size, ranks.end(), 0);
  if (size > 0)
    check_mpi(PMPI_Group_translate_ranks(group, size, &ranks[at(size)], group_.get(), ranks.data()),
              "MPI_Group_translate_ranks");
  ranks.resize(at(size));
  if (std::ranges::count(ranks, MPI_UNDEFINED) > 0)
    WindowMistake::raise(MPI_ERR_GROUP, "the group has a process that the window lacks");
  return ranks;
}

void ProgramWindow::test(int* is_done) {
  *is_done = epochs_.test() ? 1 : 0;
  epochs_.note_poll();
}

void ProgramWindow::lock(int type, int rank, int assertion) {
  if (type != MPI_LOCK_SHARED && type != MPI_LOCK_EXCLUSIVE)
    WindowMistake::raise(MPI_ERR_LOCKTYPE, type, " is no type of lock");
  if (rank == MPI_PROC_NULL) return;
  check_rank(rank);
  epochs_.lock(rank, type == MPI_LOCK_SHARED ? LockType::shared : LockType::exclusive, check_for(assertion));
}

void ProgramWindow::unlock(int rank) {
  if (rank == MPI_PROC_NULL) return;
  check_rank(rank);
  epochs_.unlock(rank);
}

void ProgramWindow::lock_all(int assertion) { epochs_.lock_all(check_for(assertion)); }

[[gnu::noinline]] void ProgramWindow::object_to_flush() const {
  if (!is_mpi_lenient()) WindowMistake::raise(MPI_ERR_RMA_SYNC, "rank ", rank_, " holds no lock for it");
}

// MPI_PROC_NULL stands for the first part that is not empty.
WindowPart ProgramWindow::shared_part(int rank) const {
  if (rank != MPI_PROC_NULL) return check_rank(rank), memory_.parts[at(rank)];
  const auto first = std::ranges::find_if(memory_.parts, &WindowPart::bytes);
  return first != memory_.parts.end() ? *first : memory_.parts.front();
}

void ProgramWindow::get_group(MPI_Group* group) const {
  check_mpi(PMPI_Group_union(group_.get(), MPI_GROUP_EMPTY, group), "MPI_Group_union");
}

void ProgramWindow::detach(const void* /*base*/) const {
  WindowMistake::raise(MPI_ERR_RMA_FLAVOR, "the window of ", memory_.parts.size(), " ranks is not a dynamic one");
}

void ProgramWindow::check_idle() const {
  if (!is_mpi_lenient()) epochs_.check_closed();
}

// Each rank lets go of the others' parts before they meet, so that an owner is the last holder, and gives its pages
// back at once.
void ProgramWindow::close() {
  memory_.of_peers.clear();
  epochs_.close();
}

}  // namespace mullion::detail
