#include "bindings/pmpi/taken_call.hpp"

#include "lib/device/staging.hpp"
#include "lib/text.hpp"
#include "rma/channel/board.hpp"

namespace mullion::detail {
namespace {

bool has_equal_blocks(const Operands& operands) {
  return traits_of(operands.signature.collective).counts == Counts::equal;
}

// In place, the root of a broadcast or a scatter has only its input.
bool only_sends(const Operands& operands, int rank) {
  const CollectiveTraits& traits = traits_of(operands.signature.collective);
  return operands.in_place && traits.rooted && traits.output == Extent::one && rank == operands.signature.root;
}

CallBuffer::Way usual_way_for(const Side& side, const Operands& operands) {
  using enum CallBuffer::Way;
  if (side.bytes().empty()) return direct;
  if (has_foreign_gpu()) return copied_by_mpi;
  if (side.type.dense) return direct;
  const bool may_use_board = has_equal_blocks(operands) &&
                             side.bytes_of(0) <= Board::capacity_for(operands.team_size) &&
                             side.blocks <= Board::most_crowded_ranks;
  return may_use_board ? copied : mapped;
}

}  // namespace

CallBuffer::CallBuffer(const Side& side) : buffer_(side.buffer), count_(side.has_displacements() ? 1 : side.elements) {
  if (!side.typed_blocks.empty() && !side.type.dense) {
    TypeMap::Builder all{side.typed_blocks.size()};
    for (const MpiBuffer& block : side.typed_blocks) {
      const FlatType type = flatten(block.datatype);
      all.add(displaced(block.address, 0) - displaced(buffer_.address, 0), static_cast<std::size_t>(block.count),
              type.map);
      is_opaque_ |= type.is_opaque;
    }
    map_ = std::move(all).finish(0);
    return;
  }
  const FlatType type = side.is_plain() ? FlatType{TypeMap{side.type.size}} : flatten(buffer_.datatype);
  is_opaque_ = type.is_opaque;
  extent_ = type.map.extent();
  map_ = side.has_displacements()           ? side.map_of_all(type.map)
         : side.type.size > type.map.size() ? type.map.keeping_gaps()
                                            : type.map;
}

void CallBuffer::open(const Side& side, Way way, Unit unit) {
  if (is_opaque_) way = Way::copied_by_mpi;
  way_ = way;
  const std::size_t unit_bytes = unit.bytes;
  std::span<std::byte> bytes = way == Way::direct && !side.bytes().empty() ? elements().reach() : side.bytes();
  if (way == Way::copied || way == Way::copied_by_mpi) {
    copy_.resize(bytes.size());
    bytes = copy_;
  }
  view_ = {bytes.data(), bytes.size() / unit_bytes, unit_bytes, unit.type};
  const auto address_of = [&](MPI_Count element) { return displaced(buffer_.address, element * extent_); };
  if (way == Way::copied_by_mpi && side.typed_blocks.empty() && !bytes.empty()) {
    MPI_Datatype datatype = hold(buffer_.datatype);
    side.for_each_block([&](MPI_Count first, std::size_t count) {
      blocks_.push_back({address_of(first), static_cast<MPI_Count>(count), datatype});
    });
  } else if (way == Way::copied_by_mpi) {
    for (const MpiBuffer& block : side.typed_blocks)
      blocks_.push_back({block.address, block.count, hold(block.datatype)});
  }

  if (side.blocks == 0 || !side.layout.counts) return;
  const bool keeps_places = way == Way::direct && side.has_displacements();
  std::vector<std::size_t> counts(side.blocks);
  std::vector<std::size_t> offsets(keeps_places ? side.blocks : 0);
  for (std::size_t i = 0; i < side.blocks; ++i) {
    counts[i] = side.bytes_of(i) / unit_bytes;
    if (keeps_places && counts[i] > 0)
      offsets[i] = static_cast<std::size_t>(address_of(side.layout.displacements[i]) - bytes.data()) / unit_bytes;
  }
  layout_ = keeps_places ? Layout{counts, offsets} : Layout{counts};
}

// The program may free its datatype before a deferred call is over.
MPI_Datatype CallBuffer::hold(MPI_Datatype datatype) {
  return combiner_of(datatype) == MPI_COMBINER_NAMED ? datatype : held_.emplace_back(Datatype::holding(datatype)).get();
}

void CallBuffer::copy(Packer& packer, Packer::Direction direction) {
  if (way_ == Way::copied_by_mpi) return copy_by_mpi(packer, direction);
  if (way_ != Way::copied) return;
  Staging staging;
  const StagedBuffer buffer = staging.admit(buffer_.address, &map_);
  direction == Packer::Direction::pack ? staging.load(buffer, 0, copy_) : staging.store(buffer, 0, copy_);
  staging.finish();
}

// A message for each block is fastest. If MPI cannot count an element's bytes, it takes one for each run.
void CallBuffer::copy_by_mpi(Packer& packer, Packer::Direction direction) {
  const std::span packed{copy_};
  const auto is_huge = [](const MpiBuffer& block) { return data_bytes_of(block.datatype) > Packer::largest_element; };
  if (std::ranges::any_of(blocks_, is_huge)) {
    return map_.for_each_run(0, packed.size(), [&](TypeMap::Run run) {
      packer.copy(direction, {displaced(buffer_.address, run.offset), static_cast<MPI_Count>(run.bytes), MPI_BYTE},
                  packed.subspan(run.place, run.bytes));
    });
  }
  std::size_t done = 0;
  for (const MpiBuffer& block : blocks_) {
    // Only a buffer of one block may have room for padding.
    const std::size_t bytes =
        blocks_.size() == 1 ? packed.size() : static_cast<std::size_t>(block.count) * data_bytes_of(block.datatype);
    packer.copy(direction, block, packed.subspan(done, bytes));
    done += bytes;
  }
}

TakenCall::TakenCall(Packer& packer, const Operands& operands, int rank, int ranks)
    : packer_(packer), input_(operands.input), output_(operands.output), writes_output_(!only_sends(operands, rank)) {
  const Side& input = operands.input;
  const Side& output = operands.output;
  const Signature& signature = operands.signature;
  const bool in_place = operands.in_place;
  const CollectiveTraits& traits = traits_of(signature.collective);
  if (has_equal_blocks(operands) && !operands.sizes_agree()) {
    fail(ErrorCode::invalid_argument, "MPI_", traits.mpi_name, " on rank ", rank, ": a block is sent as ",
         input.bytes_of(0), " bytes but received as ", output.bytes_of(0), "; MPI requires the two to be equal");
  }
  open_buffers(operands);
  CallBuffer& read = in_place ? output_ : input_;
  Operator given{Op{signature.op}};
  if (operands.has_program_operator()) {
    const Side& side = input.blocks > 0 ? input : output;
    FlatType type = side.type.dense ? FlatType{TypeMap{side.type.size}} : flatten(side.buffer.datatype);
    given = operator_.emplace(packer, operands.op, side.buffer.datatype, std::move(type)).as_operator(signature.op);
  }
  if (has_equal_blocks(operands)) {
    call_ = {signature, read.data(), output_.data(), in_place};
    if (operator_) extras_.custom = CustomReduction::make(given, signature.type, signature.element_size);
  } else {
    const Particulars particulars{given, signature.root, has_all(traits.input) ? read.layout() : nullptr,
                                  has_all(traits.output) ? output_.layout() : nullptr};
    extras_.neighbors = operands.neighbors;
    call_ =
        check_counts(signature.collective, {read.view(), output_.view(), particulars, in_place}, rank, ranks, extras_);
  }
  call_.input_map = read.map();
  call_.output_map = output_.map();
}

// Buffers that overlap are illegal, but common MPIs tolerate them and the other ranks cannot know.
void TakenCall::open_buffers(const Operands& operands) {
  using enum CallBuffer::Way;
  const Signature& signature = operands.signature;
  const CallBuffer::Unit unit{signature.type,
                              operands.has_program_operator() ? signature.element_size : size_of(signature.type)};
  output_.open(operands.output, usual_way_for(operands.output, operands), unit);
  if (writes_output_ && output_.layout() != nullptr && output_.layout()->overlaps())
    output_.open(operands.output, mapped, unit);

  CallBuffer::Way way = usual_way_for(operands.input, operands);
  if ((way == direct || way == mapped) && output_.is_used_in_place() &&
      overlap(input_.elements().reach(), output_.elements().reach())) {
    // Blocks that only interleave with the output's get a map, since MPI cannot expose two ranges that overlap.
    if (!has_equal_blocks(operands)) way = mapped;
    if (TypeMap::may_overlap(input_.elements(), output_.elements())) way = copied;
  }
  input_.open(operands.input, way, unit);
}

void TakenCall::start() {
  if (extras_.neighbors != nullptr) output_.copy(packer_, Packer::Direction::pack);  // for blocks without a source
  if (call_.signature.collective == Collective::broadcast && writes_output_) return;
  (call_.in_place ? output_ : input_).copy(packer_, Packer::Direction::pack);
}

void TakenCall::finish() {
  if (writes_output_) output_.copy(packer_, Packer::Direction::unpack);
}

}  // namespace mullion::detail
