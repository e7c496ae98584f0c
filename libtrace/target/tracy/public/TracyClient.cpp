// For builds that compile Tracy's client themselves. There is nothing to compile: link `pkg-config --libs ludus-tracy`.

#include "tracy/Tracy.hpp"
