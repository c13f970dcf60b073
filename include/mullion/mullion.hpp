#pragma once

// All of Mullion's C++ API.
#include <mullion/all_remotes.hpp>
#include <mullion/atomic.hpp>
#include <mullion/buffer.hpp>
#include <mullion/collectives.hpp>
#include <mullion/completion.hpp>
#include <mullion/count.hpp>
#include <mullion/dtype.hpp>
#include <mullion/error.hpp>
#include <mullion/float16.hpp>
#include <mullion/lock.hpp>
#include <mullion/one_sided_region.hpp>
#include <mullion/op.hpp>
#include <mullion/region.hpp>
#include <mullion/region_key.hpp>
#include <mullion/region_options.hpp>
#include <mullion/remote.hpp>
#include <mullion/results.hpp>
#include <mullion/section.hpp>
#include <mullion/settings.hpp>
#include <mullion/shared_region.hpp>
#include <mullion/team.hpp>
