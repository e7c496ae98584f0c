ludus_library(base)

# All of the tool builds on this folder, and so inherits these. What goes into other people's programs does not.
if(LUDUS_PROF_SANITIZE)
  target_compile_options(ludus_base PUBLIC -fsanitize=address,undefined -fno-sanitize-recover=all
    -fsanitize-coverage=inline-8bit-counters,pc-table,trace-cmp -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS)
  # With recent kernels' wider address randomisation, a movable program may land on the sanitizer's heap.
  target_link_options(ludus_base PUBLIC -fsanitize=address,undefined -no-pie)
endif()
