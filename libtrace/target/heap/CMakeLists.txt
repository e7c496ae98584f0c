# The shim of `record --heap`.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
ludus_preloaded_library(heap ${sources})
target_compile_options(ludus_heap PRIVATE -fsized-deallocation)
