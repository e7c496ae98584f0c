#pragma once

// ludus-trace(3) gives programs this path for Error.
#include "libtrace/base/error.hpp"
