#pragma once

// Mullion inside kernels. It is compiled by hipcc, by nvcc with --expt-relaxed-constexpr, or for the emulator.
#include <mullion/device/context.hpp>
#include <mullion/device/remote.hpp>
#include <mullion/device/step.hpp>
#include <mullion/gpu.hpp>
