#pragma once

#include "bindings/shim/detours.hpp"

namespace mullion::detail {

using DropInStart = decltype(mullion_start_drop_in);

/// For a program whose MPI has started. Null if Mullion cannot serve it, and then one rank has said why.
DropInStart* load_drop_in();

}  // namespace mullion::detail
