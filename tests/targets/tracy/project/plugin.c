#include "TracyC.h"

void plugin(const void* block) {
  TracyCZone(zone, 1);
  TracyCFree(block);
  TracyCZoneEnd(zone);
}
