#include "test/differential/datatype.hpp"

#include <algorithm>
#include <utility>

#include "test/differential/text.hpp"
#include "test/differential/trace.hpp"

namespace differential {

MPI_Aint TypeMap::true_lower() const {
  MPI_Aint least = runs.empty() ? 0 : runs[0].offset;
  for (const Run& run : runs) least = std::min(least, run.offset);
  return least;
}

MPI_Aint TypeMap::true_upper() const {
  MPI_Aint most = runs.empty() ? 0 : runs[0].offset;
  for (const Run& run : runs) most = std::max(most, run.offset + run.bytes);
  return most;
}

void TypeMap::add(const TypeMap& part, MPI_Aint offset, int count) {
  if (count == 0) return;
  const MPI_Aint first = offset + part.lower;
  const MPI_Aint last = first + count * part.extent();
  lower = runs.empty() ? first : std::min(lower, first);
  upper = runs.empty() ? last : std::max(upper, last);
  resized |= part.resized;
  for (int copy = 0; copy < count; ++copy, offset += part.extent()) {
    for (const Run& run : part.runs) {
      if (!runs.empty() && runs.back().offset + runs.back().bytes == offset + run.offset) {
        runs.back().bytes += run.bytes;
      } else {
        runs.push_back({offset + run.offset, run.bytes});
      }
    }
  }
}

Datatype::Datatype(const Element& element)
    : handle_(std::make_shared<MPI_Datatype>(element.handle)), name_(element.name) {
  for (const Field& field : element.fields) map_.runs.push_back({field.offset, field.bytes});
  map_.upper = element.extent;
}

Datatype::Datatype(MPI_Datatype derived, TypeMap map, std::string name)
    : handle_(new MPI_Datatype(derived),
              [](MPI_Datatype* handle) {
                MPI_Type_free(handle);
                delete handle;
              }),
      map_(std::move(map)),
      name_(std::move(name)),
      derived_(true) {}

const Datatype& Datatype::commit() const {
  if (derived_) MPI_Type_commit(handle_.get());
  MPI_Aint lower = 0;
  MPI_Aint length = 0;
  MPI_Type_get_extent(handle(), &lower, &length);
  if (lower != map_.lower || length != extent()) {
    trace::fail(text("MPI gives ", name_, " a lower bound of ", lower, " and an extent of ", length, ", and the model ",
                     map_.lower, " and ", extent()));
  }
  return *this;
}

}  // namespace differential
