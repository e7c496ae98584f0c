#pragma once

#include <dlfcn.h>

#include <cstdint>

// Questions for the dynamic loader. None leaves an error for the program's dlerror to find.

namespace ludus::frames {

// The dlsym that the program would have had without us.
using Dlsym = void* (*)(void*, const char*) noexcept;
Dlsym NextDlsym();

void* FindQuietly(void* handle, const char* name);
// In the library that holds this address, and in those that it needs.
void* FindNear(const void* address, const char* name);
// In any library, even one that was loaded with RTLD_LOCAL.
void* FindAnywhere(const char* name);

// Whether RTLD_NEXT finds the same for the code at this address as it does for us.
bool HasOurNext(const void* address, const char* name);
bool IsOurs(const void* address);

// It changes whenever a library is unloaded.
std::uint64_t CountUnloads();

}  // namespace ludus::frames
