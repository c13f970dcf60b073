#include "rma/mpi/datatype.hpp"

#include <vector>

namespace mullion::detail {

MPI_Datatype predefined(DType type) {
  switch (type) {
    case DType::int8: return MPI_INT8_T;
    case DType::int16: return MPI_INT16_T;
    case DType::int32: return MPI_INT32_T;
    case DType::int64: return MPI_INT64_T;
    case DType::uint8: return MPI_UINT8_T;
    case DType::uint16: return MPI_UINT16_T;
    case DType::uint32: return MPI_UINT32_T;
    case DType::uint64: return MPI_UINT64_T;
    case DType::float32: return MPI_FLOAT;
    case DType::float64: return MPI_DOUBLE;
    default: return MPI_DATATYPE_NULL;
  }
}

Datatype::~Datatype() {
  if (handle_ != MPI_DATATYPE_NULL) PMPI_Type_free(&handle_);
}

Datatype Datatype::of_section(const Section& section, std::size_t element_size) {
  // The dimensions that are contiguous become one run of bytes.
  const auto& dimensions = section.dimensions();
  auto dimension = dimensions.rbegin();
  std::size_t run = 1;
  for (; dimension != dimensions.rend() && dimension->stride.value() == run; ++dimension)
    run *= dimension->count.value();

  Datatype inner;
  check_mpi(PMPI_Type_contiguous(static_cast<int>(run * element_size), MPI_BYTE, &inner.handle_),
            "MPI_Type_contiguous");
  for (; dimension != dimensions.rend() && dimension->count.value() > 1; ++dimension) {
    Datatype outer;
    check_mpi(PMPI_Type_create_hvector(static_cast<int>(dimension->count.value()), 1,
                                       static_cast<MPI_Aint>(dimension->stride.value() * element_size), inner.handle_,
                                       &outer.handle_),
              "MPI_Type_create_hvector");
    inner = std::move(outer);
  }
  check_mpi(PMPI_Type_commit(&inner.handle_), "MPI_Type_commit");
  return inner;
}

Datatype Datatype::holding(MPI_Datatype other) {
  Datatype held;
  check_mpi(PMPI_Type_contiguous(1, other, &held.handle_), "MPI_Type_contiguous");
  check_mpi(PMPI_Type_commit(&held.handle_), "MPI_Type_commit");
  return held;
}

Datatype Datatype::of_bytes_in(const TypeMap& map, std::size_t bytes) {
  std::vector<ByteRun> runs;
  map.for_each_run(0, bytes, [&](TypeMap::Run run) {
    runs.push_back({static_cast<std::size_t>(run.offset), run.bytes});
  });
  return of_runs(runs);
}

Datatype Datatype::of_runs(std::span<const ByteRun> runs) {
  std::vector<int> lengths;
  std::vector<MPI_Aint> places;
  lengths.reserve(runs.size() + 1);  // never null, which MPICH refuses
  places.reserve(runs.size() + 1);
  for (const ByteRun& run : runs) {
    in_pieces(run.bytes, most_bytes_in_a_call, [&](std::size_t done, int length) {
      lengths.push_back(length);
      places.push_back(static_cast<MPI_Aint>(run.offset + done));
    });
  }
  Datatype made;
  check_mpi(PMPI_Type_create_hindexed(static_cast<int>(lengths.size()), lengths.data(), places.data(), MPI_BYTE,
                                      &made.handle_),
            "MPI_Type_create_hindexed");
  check_mpi(PMPI_Type_commit(&made.handle_), "MPI_Type_commit");
  return made;
}

Datatype Datatype::of_indices(std::span<const std::size_t> indices, DType type) {
  std::vector<MPI_Aint> places(indices.size());
  std::ranges::transform(indices, places.begin(),
                         [&](std::size_t i) { return static_cast<MPI_Aint>(i * size_of(type)); });
  return of_offsets(places, predefined(type));
}

Datatype Datatype::of_offsets(std::span<const MPI_Aint> offsets, MPI_Datatype element) {
  Datatype made;
  check_mpi(
      PMPI_Type_create_hindexed_block(static_cast<int>(offsets.size()), 1, offsets.data(), element, &made.handle_),
      "MPI_Type_create_hindexed_block");
  check_mpi(PMPI_Type_commit(&made.handle_), "MPI_Type_commit");
  return made;
}

}  // namespace mullion::detail
