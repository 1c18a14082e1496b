// All of tilesim's stand-in for the Poplar host API. Each of the vendor's headers leads here.
#pragma once

// Programs lean on what the vendor's headers include.
#include <algorithm>
#include <array>
#include <cassert>
#include <chrono>
#include <climits>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <functional>
#include <iomanip>
#include <iostream>
#include <limits>
#include <map>
#include <memory>
#include <numeric>
#include <set>
#include <sstream>
#include <string>
#include <tuple>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#if __cplusplus >= 201703L
#include <optional>
#endif

#include <unistd.h>

// Each needs those before it.
#include "host/client.h"
#include "host/exceptions.hpp"
#include "host/types.hpp"
#include "host/debug.hpp"
#include "host/link.hpp"
#include "host/options.hpp"
#include "host/device.hpp"
#include "host/tensor.hpp"
#include "host/program.hpp"
#include "host/elements.hpp"
#include "host/graph.hpp"
#include "host/callbacks.hpp"
#include "host/engine.hpp"
#include "host/library.hpp"
#include "host/control.hpp"
#include "host/halves.hpp"
#include "host/poputil.hpp"
#include "host/expr.hpp"
#include "host/elementwise.hpp"
#include "host/popops.hpp"
#include "host/slices.hpp"
#include "host/poplin.hpp"
#include "host/poprand.hpp"
#include "host/popnn.hpp"
#include "host/refused.hpp"

// Those of `library.hpp`.
#undef TILESIM_GRAPH
#undef TILESIM_TENSOR
#undef TILESIM_SIZES
#undef TILESIM_STEPS
#undef TILESIM_OPTIONS
#undef TILESIM_LIBRARY
