// A small reduction on a communicator that may never earn a team. MPI gathers the operands, and they are combined in
// rank order, as a team on one node would. So it has that team's bits, and costs no more than a call of MPI's.
#include <vector>

#include "bindings/pmpi/take.hpp"

namespace mullion::detail {
namespace {

// A pair may have padding. And where the machine has a GPU, the buffer may be in its memory.
void copy_in(DropIn& drop_in, const Side& side, std::span<std::byte> to) {
  if ((side.type.dense && !may_have_gpu()) || to.empty()) return copy_bytes(to.data(), side.bytes().data(), to.size());
  drop_in.packer->pack(Mirror{*drop_in.packer, side.buffer, drop_in.hides_device_memory() ? 1U : 0U}.buffer(), 0, 1,
                       to);
}

void copy_out(DropIn& drop_in, const Side& side, std::span<std::byte> from) {
  if ((side.type.dense && !may_have_gpu()) || from.empty())
    return copy_bytes(side.bytes().data(), from.data(), from.size());
  Mirror mirror{*drop_in.packer, side.buffer, drop_in.hides_device_memory() ? 1U : 0U};
  drop_in.packer->unpack(mirror.buffer(), 1, from);
  mirror.write_back();
}

}  // namespace

void reduce_without_team(DropIn& drop_in, const Teams::Record& record, Signature signature, Side input, Side output) {
  const std::size_t share = sizeof signature + signature.bytes;
  std::vector<std::byte> shares((at(record.size) + 1) * share);
  const std::span own = std::span{shares}.last(share);
  const std::span own_data = own.subspan(sizeof signature);
  std::memcpy(own.data(), &signature, sizeof signature);
  copy_in(drop_in, input, own_data);

  const auto count = static_cast<int>(share);
  check_mpi(signature.collective == Collective::allreduce
                ? PMPI_Allgather(own.data(), count, MPI_BYTE, shares.data(), count, MPI_BYTE, record.communicator)
                : PMPI_Gather(own.data(), count, MPI_BYTE, shares.data(), count, MPI_BYTE, signature.root,
                              record.communicator),
            "gathering a reduction's operands");
  if (output.blocks == 0) return;

  std::array<Operand, Board::most_ranks> operands{};
  for (int rank = 0; rank < record.size; ++rank) {
    Signature theirs;
    std::memcpy(&theirs, &shares[at(rank) * share], sizeof theirs);
    if (theirs != signature) {
      throw Error{ErrorCode::mismatch,
                  describe_mismatch(record.rank, {record.calls, 0, signature}, rank, {record.calls, 0, theirs})};
    }
    operands[at(rank)] = {&shares[at(rank) * share] + sizeof theirs, Form::element};
  }
  const Reduction& reduction = kernels().reduction(signature.type, Op{signature.op});
  reduction.kernel({own_data.data()}, std::span{operands}.first(at(record.size)),
                   signature.bytes / reduction.element_size);
  copy_out(drop_in, output, own_data);
}

}  // namespace mullion::detail
