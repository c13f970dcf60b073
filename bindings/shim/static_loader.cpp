// For libmullion_pmpi.a, where the linker has done the work.
#include "bindings/shim/loader.hpp"

namespace mullion::detail {

DropInStart* load_drop_in() { return &mullion_start_drop_in; }

}  // namespace mullion::detail
