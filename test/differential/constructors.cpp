#include "test/differential/constructors.hpp"

#include "test/differential/text.hpp"

namespace differential::types {
namespace {

template <class T>
int count_of(const std::vector<T>& list) {
  return static_cast<int>(list.size());
}

TypeMap strided(int count, int length, MPI_Aint stride, const Datatype& part) {
  TypeMap map;
  for (int block = 0; block < count; ++block) map.add(part.map(), block * stride, length);
  return map;
}

}  // namespace

Datatype contiguous(int count, const Datatype& part) {
  MPI_Datatype made{};
  MPI_Type_contiguous(count, part.handle(), &made);
  return {made, strided(1, count, 0, part), text("contiguous(", count, ", ", part.name(), ")")};
}

Datatype vector(int count, int length, int stride, const Datatype& part) {
  MPI_Datatype made{};
  MPI_Type_vector(count, length, stride, part.handle(), &made);
  return {made, strided(count, length, stride * part.extent(), part),
          text("vector(", count, ", ", length, ", ", stride, ", ", part.name(), ")")};
}

Datatype hvector(int count, int length, MPI_Aint stride, const Datatype& part) {
  MPI_Datatype made{};
  MPI_Type_create_hvector(count, length, stride, part.handle(), &made);
  return {made, strided(count, length, stride, part),
          text("hvector(", count, ", ", length, ", ", stride, ", ", part.name(), ")")};
}

Datatype indexed(const std::vector<int>& lengths, const std::vector<int>& places, const Datatype& part) {
  MPI_Datatype made{};
  MPI_Type_indexed(count_of(lengths), lengths.data(), places.data(), part.handle(), &made);
  TypeMap map;
  for (std::size_t i = 0; i < lengths.size(); ++i) map.add(part.map(), places[i] * part.extent(), lengths[i]);
  return {made, map, text("indexed(", lengths, ", ", places, ", ", part.name(), ")")};
}

Datatype hindexed(const std::vector<int>& lengths, const std::vector<MPI_Aint>& offsets, const Datatype& part) {
  MPI_Datatype made{};
  MPI_Type_create_hindexed(count_of(lengths), lengths.data(), offsets.data(), part.handle(), &made);
  TypeMap map;
  for (std::size_t i = 0; i < lengths.size(); ++i) map.add(part.map(), offsets[i], lengths[i]);
  return {made, map, text("hindexed(", lengths, ", ", offsets, ", ", part.name(), ")")};
}

Datatype indexed_block(int length, const std::vector<int>& places, const Datatype& part) {
  MPI_Datatype made{};
  MPI_Type_create_indexed_block(count_of(places), length, places.data(), part.handle(), &made);
  TypeMap map;
  for (const int place : places) map.add(part.map(), place * part.extent(), length);
  return {made, map, text("indexed_block(", length, ", ", places, ", ", part.name(), ")")};
}

Datatype structure(const std::vector<int>& lengths, const std::vector<MPI_Aint>& offsets,
                   const std::vector<Datatype>& parts) {
  std::vector<MPI_Datatype> handles;
  TypeMap map;
  std::string names;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    handles.push_back(parts[i].handle());
    map.add(parts[i].map(), offsets[i], lengths[i]);
    names += text(", ", parts[i].name());
  }
  MPI_Datatype made{};
  MPI_Type_create_struct(count_of(parts), lengths.data(), offsets.data(), handles.data(), &made);
  const Datatype type(made, map, text("struct(", lengths, ", ", offsets, names, ")"));
  // How a struct is padded is up to the MPI, so a portable program resizes any that might be.
  return map.resized || map.extent() % 8 != 0 ? resized(map.lower, map.extent(), type) : type;
}

Datatype subarray(const Patch& patch, const Datatype& part) {
  const auto& [sizes, subsizes, starts, order] = patch;
  MPI_Datatype made{};
  MPI_Type_create_subarray(2, sizes.data(), subsizes.data(), starts.data(), order, part.handle(), &made);
  const std::size_t fast = order == MPI_ORDER_C ? 1 : 0;
  const std::size_t slow = 1 - fast;
  TypeMap map;
  for (int line = starts[slow]; line < starts[slow] + subsizes[slow]; ++line) {
    map.add(part.map(), (line * sizes[fast] + starts[fast]) * part.extent(), subsizes[fast]);
  }
  return {
      made,
      {map.runs, 0, sizes[0] * sizes[1] * part.extent(), true},
      text("subarray(", sizes, ", ", subsizes, ", ", starts, fast == 1 ? ", C, " : ", Fortran, ", part.name(), ")")};
}

Datatype resized(MPI_Aint lower, MPI_Aint extent, const Datatype& part) {
  MPI_Datatype made{};
  MPI_Type_create_resized(part.handle(), lower, extent, &made);
  return {made,
          {part.map().runs, lower, lower + extent, true},
          text("resized(", lower, ", ", extent, ", ", part.name(), ")")};
}

Datatype dup(const Datatype& part) {
  MPI_Datatype made{};
  MPI_Type_dup(part.handle(), &made);
  return {made, part.map(), text("dup(", part.name(), ")")};
}

}  // namespace differential::types
