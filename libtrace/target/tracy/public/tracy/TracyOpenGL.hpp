#pragma once

// Tracy's OpenGL macros are accepted and ignored. For GPU passes, see ludus-probe(3).

#define TracyGpuContext
#define TracyGpuContextName(...)
#define TracyGpuCollect
#define TracyGpuZone(...)
#define TracyGpuZoneC(...)
#define TracyGpuZoneS(...)
#define TracyGpuZoneCS(...)
#define TracyGpuNamedZone(...)
#define TracyGpuNamedZoneC(...)
#define TracyGpuNamedZoneS(...)
#define TracyGpuNamedZoneCS(...)
#define TracyGpuZoneTransient(...)
#define TracyGpuZoneTransientS(...)
