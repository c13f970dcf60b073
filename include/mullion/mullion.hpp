#pragma once

// All of Mullion's C++ API.
#include <mullion/buffer.hpp>
#include <mullion/collectives.hpp>
#include <mullion/count.hpp>
#include <mullion/dtype.hpp>
#include <mullion/error.hpp>
#include <mullion/float16.hpp>
#include <mullion/op.hpp>
#include <mullion/region.hpp>
#include <mullion/remote.hpp>
#include <mullion/results.hpp>
#include <mullion/settings.hpp>
#include <mullion/team.hpp>
