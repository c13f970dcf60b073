#include "bindings/pmpi/packer.hpp"

#include <algorithm>
#include <array>
#include <cstdint>

#include "bindings/pmpi/datatypes.hpp"

namespace mullion::detail {
namespace {

constexpr std::size_t gibibyte = std::size_t{1} << 30U;

// Any number of packed bytes as a count and a datatype.
class PackedBytes {
 public:
  explicit PackedBytes(std::size_t bytes) : count_(static_cast<int>(bytes)) {
    if (bytes <= gibibyte) return;
    MPI_Datatype chunk = MPI_DATATYPE_NULL;
    check_mpi(PMPI_Type_contiguous(static_cast<int>(gibibyte), MPI_PACKED, &chunk), "MPI_Type_contiguous");
    const std::array lengths{static_cast<int>(bytes / gibibyte), static_cast<int>(bytes % gibibyte)};
    const std::array starts{MPI_Aint{0}, static_cast<MPI_Aint>(bytes - bytes % gibibyte)};
    const std::array<MPI_Datatype, 2> types{chunk, MPI_PACKED};
    const int status = PMPI_Type_create_struct(2, lengths.data(), starts.data(), types.data(), &type_);
    PMPI_Type_free(&chunk);
    check_mpi(status, "MPI_Type_create_struct");
    check_mpi(PMPI_Type_commit(&type_), "MPI_Type_commit");
    count_ = 1;
  }
  PackedBytes(const PackedBytes&) = delete;
  PackedBytes& operator=(const PackedBytes&) = delete;
  ~PackedBytes() {
    if (type_ != MPI_PACKED) PMPI_Type_free(&type_);
  }

  [[nodiscard]] int count() const { return count_; }
  [[nodiscard]] MPI_Datatype type() const { return type_; }

 private:
  int count_;
  MPI_Datatype type_ = MPI_PACKED;
};

}  // namespace

void Packer::pack(const MpiBuffer& buffer, std::size_t first_block, std::size_t blocks, std::span<std::byte> packed) {
  convert(Direction::pack, buffer, first_block, blocks, packed);
}

void Packer::unpack(const MpiBuffer& buffer, std::size_t blocks, std::span<std::byte> packed) {
  convert(Direction::unpack, buffer, 0, blocks, packed);
}

void Packer::convert(Direction direction, const MpiBuffer& buffer, std::size_t first_block, std::size_t blocks,
                     std::span<std::byte> packed) {
  const MPI_Count extent = extent_of(buffer.datatype);
  const std::size_t elements = blocks * static_cast<std::size_t>(buffer.count);
  const std::size_t element_bytes = packed.size() / elements;
  const std::size_t most_elements = std::max<std::size_t>(gibibyte / element_bytes, 1);

  const std::lock_guard lock{mutex_};
  for (std::size_t done = 0; done < elements; done += most_elements) {
    const std::size_t count = std::min(most_elements, elements - done);
    const PackedBytes plain{count * element_bytes};
    std::byte* const bytes = &packed[done * element_bytes];
    const std::size_t skipped = first_block * static_cast<std::size_t>(buffer.count) + done;
    std::byte* const typed = displaced(buffer.address, static_cast<MPI_Count>(skipped) * extent);
    check_mpi(direction == Direction::pack
                  ? PMPI_Sendrecv(typed, static_cast<int>(count), buffer.datatype, 0, 0, bytes, plain.count(),
                                  plain.type(), 0, 0, self_.get(), MPI_STATUS_IGNORE)
                  : PMPI_Sendrecv(bytes, plain.count(), plain.type(), 0, 0, typed, static_cast<int>(count),
                                  buffer.datatype, 0, 0, self_.get(), MPI_STATUS_IGNORE),
              "MPI_Sendrecv");
  }
}

}  // namespace mullion::detail
