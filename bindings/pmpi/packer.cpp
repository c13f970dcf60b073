#include "bindings/pmpi/packer.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>

#include "bindings/pmpi/datatypes.hpp"
#include "lib/device/runtime.hpp"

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

// A pair is a value and then an int, as in a C struct.
void copy_pairs(std::byte* to, const std::byte* from, std::size_t pairs, std::size_t size, std::size_t extent) {
  const std::size_t value_bytes = size - sizeof(int);
  const std::size_t index_start = std::max(value_bytes, alignof(int));
  for (std::size_t start = 0; start < pairs * extent; start += extent) {
    std::memcpy(to + start, from + start, value_bytes);
    std::memcpy(to + start + index_start, from + start + index_start, sizeof(int));
  }
}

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
  const std::size_t size = data_bytes_of(buffer.datatype);
  const bool keeps_padding = element_bytes > size;
  const bool packs = direction == Direction::pack;

  for (std::size_t done = 0; done < elements; done += most_elements) {
    const std::size_t count = std::min(most_elements, elements - done);
    std::byte* const bytes = &packed[done * element_bytes];
    const std::size_t skipped = first_block * static_cast<std::size_t>(buffer.count) + done;
    std::byte* const typed = displaced(buffer.address, static_cast<MPI_Count>(skipped) * extent);
    if (keeps_padding && !may_have_gpu()) {
      copy_pairs(packs ? bytes : typed, packs ? typed : bytes, count, size, element_bytes);
      continue;
    }
    const PackedBytes plain{count * element_bytes};
    const End theirs{typed, static_cast<int>(count), buffer.datatype};
    const End ours =
        keeps_padding ? End{bytes, theirs.count, theirs.datatype} : End{bytes, plain.count(), plain.type()};
    packs ? send_to_self(theirs, ours) : send_to_self(ours, theirs);
  }
}

void Packer::send_to_self(const End& from, const End& to) {
  const std::lock_guard lock{mutex_};
  check_mpi(PMPI_Sendrecv(from.address, from.count, from.datatype, 0, 0, to.address, to.count, to.datatype, 0, 0,
                          self_.get(), MPI_STATUS_IGNORE),
            "MPI_Sendrecv");
}

}  // namespace mullion::detail
